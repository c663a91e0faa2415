#include "batch/export.h"

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "review/kept.h"
#include "review/patch.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

enum {
    SHA256_DIGITS = 64
};

static const char *why_held(const CordonChanges *changes, const char *path)
{
    const CordonChange *change = cordon_changes_find(changes, path);

    return change != NULL && change->held != NULL
               ? change->held
               : g_hash_table_lookup(changes->held_in_commits, path);
}

static json_t *list_names(const GPtrArray *names)
{
    json_t *list = json_array();

    for (guint i = 0; i < names->len; i++)
        json_array_append_new(list, cordon_json_from_bytes(names->pdata[i]));
    return list;
}

static json_t *list_reasons(const CordonChanges *changes, const GPtrArray *held)
{
    json_t *list = json_array();

    for (guint i = 0; i < held->len; i++)
        json_array_append_new(
            list, json_pack("{so so}", "path", cordon_json_from_bytes(held->pdata[i]), "reason",
                            cordon_json_from_bytes(why_held(changes, held->pdata[i]))));
    return list;
}

static json_t *list_empty_folders(const CordonChanges *changes)
{
    json_t *list = json_array();

    for (guint i = 0; i < changes->files->len; i++) {
        const CordonChange *change = changes->files->pdata[i];

        if (change->mode[CORDON_NEW] == CORDON_MODE_FOLDER)
            json_array_append_new(list, cordon_json_from_bytes(change->path));
    }
    return list;
}

static json_t *list_branches(const CordonChanges *changes)
{
    json_t *list = json_array();
    const GPtrArray *tips =
        cordon_changes_has_tips(changes) ? cordon_changes_own_commits(changes)->tips : NULL;

    for (guint i = 0; tips != NULL && i < tips->len; i++) {
        const CordonTip *tip = tips->pdata[i];

        if (tip->kind == CORDON_TIP_BRANCH)
            json_array_append_new(list,
                                  json_pack("{so so}", "ref", cordon_json_from_bytes(tip->ref),
                                            "name", cordon_json_from_bytes(tip->guest_name)));
    }
    return list;
}

json_t *cordon_batch_describe_changes(const CordonChanges *changes)
{
    g_autoptr(CordonChanges) none = cordon_changes_alloc(NULL, NULL, NULL);
    const CordonChanges *set = changes != NULL ? changes : none;
    g_autoptr(GPtrArray) held = cordon_changes_held_paths(set);
    g_autofree char *summary = cordon_changes_describe(set, FALSE);
    CordonTotals totals = cordon_changes_totals(set, FALSE);

    return json_pack("{ss si si si sI sI so so so so so so so}", "summary", summary, "files",
                     totals.files, "commits", totals.commits, "patches", totals.patches, "added",
                     (json_int_t)totals.added, "removed", (json_int_t)totals.removed, "held",
                     list_names(held), "reasons", list_reasons(set, held), "left_behind",
                     list_names(set->left_behind), "warnings", list_names(set->warnings),
                     "empty_folders", list_empty_folders(set), "branches", list_branches(set),
                     "incomplete", cordon_json_from_bytes(set->incomplete));
}

static int create(const char *folder, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (fd < 0)
        cordon_fail_errno(error, "cannot create %s", path);
    return fd;
}

static gboolean put(int fd, const void *bytes, gsize size, GError **error)
{
    return cordon_write_all(fd, bytes, size) ||
           cordon_fail_errno(error, "cannot write the changes");
}

/* git passes over what comes before the first file. Escaped, no name can start a file of its own.
 */
static gboolean put_held(int fd, const CordonChanges *changes, GError **error)
{
    g_autoptr(GPtrArray) held = cordon_changes_held_paths(changes);
    g_autoptr(GString) text = g_string_new(NULL);

    if (held->len > 0)
        g_string_append(text, "# cordon would hold these for approval. git apply does not.\n");
    for (guint i = 0; i < held->len; i++) {
        g_autofree char *path = cordon_text_escape(held->pdata[i]);
        g_autofree char *why = cordon_text_escape(why_held(changes, held->pdata[i]));

        g_string_append_printf(text, "# held: %s (%s)\n", path, why);
    }
    return put(fd, text->str, text->len, error);
}

static gboolean write_patch(const CordonChanges *changes, const char *folder, GError **error)
{
    cordon_autofd int fd = create(folder, "changes.patch", error);

    if (fd < 0 || changes == NULL || changes->files->len == 0)
        return fd >= 0;

    g_autoptr(CordonPatch) patch = cordon_patch_new(changes, TRUE, error);
    gboolean ok = patch != NULL && put_held(fd, changes, error);
    for (guint i = 0; ok && i < changes->files->len; i++) {
        const CordonChange *change = changes->files->pdata[i];
        const CordonRename *rename = cordon_change_pending_rename(change);
        gsize size;
        const char *part = rename != NULL ? cordon_patch_rename(patch, rename, &size)
                                          : cordon_patch_part(patch, change, &size);

        ok = (rename != NULL && rename->from == change) || put(fd, part, size, error);
    }
    return ok;
}

/* Returns: (nullable): the pack that has all the git work, if a bundle can: it is one repository's.
 */
static char *find_only_pack(const CordonChanges *changes)
{
    for (guint i = 1; i < changes->repositories->len; i++) {
        if (((const CordonCommits *)changes->repositories->pdata[i])->tips->len > 0)
            return NULL;
    }

    g_auto(GStrv) packs = cordon_changes_packs(changes, cordon_changes_own_commits(changes), NULL);
    return packs != NULL && g_strv_length(packs) == 1 ? g_strdup(packs[0]) : NULL;
}

static GString *make_bundle_header(const CordonCommits *commits)
{
    const CordonTip *first = commits->tips->pdata[0];
    GString *header = g_string_new(strlen(first->object) == SHA256_DIGITS
                                       ? "# v3 git bundle\n@object-format=sha256\n"
                                       : "# v2 git bundle\n");

    for (guint i = 0; i < commits->known->len; i++)
        g_string_append_printf(header, "-%s\n", (char *)commits->known->pdata[i]);
    for (guint i = 0; i < commits->tips->len; i++) {
        const CordonTip *tip = commits->tips->pdata[i];

        g_string_append_printf(header, "%s %s\n", tip->object, tip->ref);
        if (tip->is_head)
            g_string_append_printf(header, "%s HEAD\n", tip->object);
    }
    return g_string_append_c(header, '\n');
}

static gboolean write_bundle(const CordonChanges *changes, const char *folder, GError **error)
{
    g_autofree char *path = cordon_changes_has_tips(changes) ? find_only_pack(changes) : NULL;
    struct stat status;

    if (path == NULL)
        return TRUE;

    g_autoptr(GString) header = make_bundle_header(cordon_changes_own_commits(changes));
    cordon_autofd int fd = create(folder, "commits.bundle", error);
    if (fd < 0 || !put(fd, header->str, header->len, error))
        return FALSE;

    cordon_autofd int pack = open(path, O_RDONLY | O_CLOEXEC);
    return (pack >= 0 && fstat(pack, &status) == 0 &&
            cordon_copy_range(pack, 0, (guint64)status.st_size, fd)) ||
           cordon_fail_errno(error, "cannot copy %s", path);
}

static gboolean write_series(const char *name, const char *folder, GError **error)
{
    if (!cordon_kept_has_series(name))
        return TRUE;

    g_autoptr(GBytes) series = cordon_kept_read_series(name, error);
    cordon_autofd int fd = series != NULL ? create(folder, "commits.patch", error) : -1;
    return fd >= 0 && put(fd, g_bytes_get_data(series, NULL), g_bytes_get_size(series), error);
}

static gboolean copy_entries(const CordonWorkspace *workspace, const char *folder, GError **error)
{
    g_auto(GStrv) entries = cordon_list_folder(workspace->dir, error);

    for (char **entry = entries; entry != NULL && *entry != NULL; entry++) {
        g_autofree char *from = cordon_workspace_path(workspace, *entry);
        g_autofree char *to = g_build_filename(folder, *entry, NULL);

        if ((g_str_equal(*entry, "record.jsonl") ||
             g_str_has_prefix(*entry, CORDON_CONVERSATION_PREFIX)) &&
            !cordon_copy_file(from, to, error))
            return FALSE;
    }
    return entries != NULL;
}

gboolean cordon_batch_export(const CordonWorkspace *workspace, const CordonChanges *changes,
                             const char *folder, GError **error)
{
    return copy_entries(workspace, folder, error) && write_patch(changes, folder, error) &&
           (changes == NULL || write_bundle(changes, folder, error)) &&
           write_series(workspace->name, folder, error);
}

gboolean cordon_batch_export_is_whole(const CordonChanges *changes)
{
    if (changes == NULL || !cordon_changes_has_tips(changes))
        return TRUE;

    g_autofree char *pack = find_only_pack(changes);
    return pack != NULL;
}
