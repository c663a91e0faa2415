#include "client/copy.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/notice.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "client/session-exec.h"
#include "client/transfer.h"
#include "discover/project.h"
#include "git/ignore.h"
#include "project/later.h"
#include "project/scanner.h"
#include "project/secret-names.h"
#include "review/incoming.h"
#include "store/record.h"
#include "wire/boot.h"

#define SCANNED_MAX (1 << 20)
#define ANSWER_MS (30 * 1000)

static char *guest_path(const CordonSession *session, const char *path)
{
    const char *project = cordon_session_workspace(session)->project;

    return g_canonicalize_filename(path, project ? project : CORDON_GUEST_HOME);
}

static gboolean fail_for(GError **error, const char *path, const char *why)
{
    g_autofree char *shown = cordon_text_escape(path);

    return cordon_fail(error, "%s %s", shown, why);
}

static gboolean put_path(int stream, int root, const char *path, const char *name, GError **error)
{
    g_auto(CordonContent) content = { 0 };

    if (!cordon_worktree_read(root, path, &content, error))
        return FALSE;
    if (content.bytes == NULL && !S_ISDIR(content.mode))
        return fail_for(error, path, "is not a file, link or folder");
    return cordon_put(stream, name, &content, error);
}

/* The user chose the name, but the project chose where a link within it leads. */
static gboolean check_links(const CordonSession *session, const char *path, GError **error)
{
    const char *project = cordon_session_workspace(session)->project;

    for (const char *end = path; project != NULL && *end != '\0';) {
        end += 1 + strcspn(end + 1, "/");
        g_autofree char *part = g_strndup(path, (gsize)(end - path));
        g_autofree char *parent = g_path_get_dirname(part), *real = realpath(parent, NULL);

        if (real != NULL && cordon_path_is_within(real, project) &&
            g_file_test(part, G_FILE_TEST_IS_SYMLINK))
            return fail_for(error, part, "is a link; name what it leads to");
    }
    return TRUE;
}

/*
 * Returns: the paths of @inventory that the repository around it ignores. If that ignores the
 * folder itself, which the user named, there are none.
 */
static GHashTable *ignored_from_above(const CordonInventory *inventory, GError **error)
{
    const char *folder = cordon_inventory_checkout(inventory, 0)->project->root;
    g_autofree char *root = cordon_project_find_root(folder, error);
    g_autoptr(CordonProject) around = root ? cordon_project_open(root, error) : NULL;
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

    if (around == NULL)
        return NULL;
    for (guint i = 0; !g_str_equal(root, folder) && i < inventory->entries->len; i++)
        g_ptr_array_add(paths, g_build_filename(folder + strlen(root) + 1,
                                                ((CordonEntry *)inventory->entries->pdata[i])->path,
                                                NULL));
    g_autoptr(GHashTable) matched = cordon_project_ignored(around, paths, error);

    if (matched == NULL)
        return NULL;
    GHashTable *ignored = g_hash_table_new(cordon_hash_string, g_str_equal);

    for (guint i = 1; i < paths->len && !g_hash_table_contains(matched, paths->pdata[0]); i++) {
        if (g_hash_table_contains(matched, paths->pdata[i]))
            g_hash_table_add(ignored, (char *)((CordonEntry *)inventory->entries->pdata[i])->path);
    }
    return ignored;
}

static gboolean put_folder(int stream, const CordonInventory *inventory, const char *name,
                           GError **error)
{
    g_autoptr(GHashTable) ignored = ignored_from_above(inventory, error);

    if (ignored == NULL)
        return FALSE;
    guint left_out = inventory->left_out->len + g_hash_table_size(ignored);

    for (guint i = 0; i < inventory->entries->len; i++) {
        const CordonEntry *entry = inventory->entries->pdata[i];
        g_autofree char *inside = g_build_filename(name, entry->path, NULL);

        if (g_hash_table_contains(ignored, entry->path))
            continue;
        if (i == 0 ? !cordon_put(stream, name, &(CordonContent){ S_IFDIR }, error)
                   : !put_path(stream, inventory->root, entry->path, inside, error))
            return FALSE;
    }
    if (left_out > 0)
        cordon_tell("left out %u ignored, hidden or credential path%s; name one to copy it",
                    left_out, cordon_text_plural(left_out));
    return TRUE;
}

static CordonInventory *list_folder(const CordonSession *session, const char *folder,
                                    GError **error)
{
    return cordon_later_list(folder, cordon_session_workspace(session)->project,
                             cordon_session_policy(session), error);
}

static gboolean put_source(const CordonSession *session, const char *source, const char *target,
                           GError **error)
{
    g_autofree char *base = g_path_get_dirname(target), *name = g_path_get_basename(target);
    g_autofree char *folder = g_path_get_dirname(source), *file = g_path_get_basename(source);
    g_autoptr(CordonInventory) inventory = NULL;
    cordon_autofd int root = cordon_worktree_open(folder, error);

    if (root < 0 || (g_file_test(source, G_FILE_TEST_IS_DIR) &&
                     (inventory = list_folder(session, source, error)) == NULL))
        return FALSE;
    cordon_autofd int stream = cordon_put_begin(session, base, error);

    return stream >= 0 &&
           (inventory ? put_folder(stream, inventory, name, error)
                      : put_path(stream, root, file, name, error)) &&
           cordon_put_end(stream, error);
}

gboolean cordon_copy_in(const CordonSession *session, const char *source, const char *destination,
                        GError **error)
{
    g_autofree char *real = realpath(source, NULL);
    g_autofree char *named = g_canonicalize_filename(source, NULL),
                    *name = g_path_get_basename(named);
    g_autofree char *target = guest_path(session, destination);
    g_autofree char *inside = g_build_filename(target, name, NULL);
    CordonExit exit;

    if (real == NULL)
        return cordon_worktree_fail(error, "find", source);
    if (!check_links(session, source, error))
        return FALSE;
    if (g_file_test(named, G_FILE_TEST_IS_SYMLINK))
        return fail_for(error, source, "is a link; name what it leads to");
    if (!cordon_session_exec(
            session, &(CordonExec){ .argv = CORDON_STRV("test", "-d", target), .root = TRUE },
            (int[]){ -1, -1, -1 }, &exit, error))
        return FALSE;
    return put_source(session, real,
                      exit.status == 0 || g_str_has_suffix(destination, "/") ? inside : target,
                      error);
}

static gboolean check_not_secret(const CordonSession *session, const char *source, GError **error)
{
    const CordonPolicy *policy = cordon_session_policy(session);
    g_autoptr(CordonGlobs) names = cordon_secret_names_load(error), hidden = cordon_globs_new();
    g_autoptr(CordonScanner) scanner = names != NULL ? cordon_scanner_load(error) : NULL;
    g_autofree char *real = realpath(source, NULL);
    cordon_autofd int file = open(source, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    gboolean folder = g_file_test(source, G_FILE_TEST_IS_DIR);
    const char *secret = NULL;

    if (scanner == NULL)
        return FALSE;
    if (real == NULL || file < 0 ||
        (!folder && !cordon_scanner_read(scanner, file, 0, SCANNED_MAX, &secret)))
        return cordon_worktree_fail(error, "read", source);
    if (policy->project != NULL && cordon_path_is_within(real, policy->project) &&
        !g_str_equal(real, policy->project)) {
        cordon_globs_add_all(hidden, policy->hide, policy->project);
        if (cordon_globs_cover(hidden, real + strlen(policy->project) + 1, folder))
            return fail_for(error, source, "is hidden from this run");
    }
    return (secret == NULL && !cordon_secret_names_match(names, real + 1, folder)) ||
           fail_for(error, source, "looks like a credential; if you mean it, use `cordon cp`");
}

gboolean cordon_copy_in_new(const CordonSession *session, const char *source, const char *target,
                            GError **error)
{
    const CordonExec look = { .argv = CORDON_STRV("test", "-e", target),
                              .root = TRUE,
                              .timeout_ms = ANSWER_MS };
    CordonExit exit;

    if (!check_links(session, source, error) || !check_not_secret(session, source, error) ||
        !cordon_session_exec(session, &look, (int[]){ -1, -1, -1 }, &exit, error))
        return FALSE;
    if (exit.status != 1)
        return fail_for(error, target,
                        exit.status == 0 ? "is in the guest already; `cordon cp` would replace it"
                                         : "cannot be copied, for the guest does not answer");

    g_autofree char *real = realpath(source, NULL);
    if (!cordon_record_add(cordon_session_workspace(session)->dir, "cp",
                           json_pack("{so so}", "from", cordon_json_from_bytes(source), "to",
                                     cordon_json_from_bytes(target)),
                           error) ||
        !put_source(session, real != NULL ? real : source, target, error))
        return FALSE;
    cordon_tell("the guest now has %s", target);
    return TRUE;
}

/* Held files are known by their place in a project, so the copy is judged from that root. */
static char *find_root(const CordonSession *session, const char *target, GError **error)
{
    const char *project = cordon_session_workspace(session)->project;
    g_autofree char *parent = g_path_get_dirname(target);
    char *root;

    if (!g_file_test(parent, G_FILE_TEST_IS_DIR)) {
        fail_for(error, parent, "is not a folder");
        return NULL;
    }
    if (project != NULL && cordon_path_is_within(target, project))
        return g_strdup(project);
    root = cordon_project_find_root(parent, NULL);
    return root ? root : g_steal_pointer(&parent);
}

/* Returns: where the copy goes, with no link in the folders above it. */
static char *host_target(const char *destination, const char *name)
{
    gboolean into =
        g_file_test(destination, G_FILE_TEST_IS_DIR) || g_str_has_suffix(destination, "/");
    g_autofree char *folder = into ? g_strdup(destination) : g_path_get_dirname(destination);
    g_autofree char *last = into ? g_strdup(name) : g_path_get_basename(destination);
    g_autofree char *real = realpath(folder, NULL);

    return g_build_filename(real ? real : folder, last, NULL);
}

/* The set, the journal and the destination each hold a copy. */
static guint64 room_in(const char *folder)
{
    struct statvfs disk;

    return statvfs(folder, &disk) == 0 ? (guint64)disk.f_bavail * disk.f_frsize / 3 : 0;
}

/* Has the guest's @path written into @folder as a set. Returns: the job's unchecked result. */
static json_t *fetch(const CordonSession *session, const char *path, const char *target,
                     const char *folder, GError **error)
{
    g_autofree char *base = g_path_get_dirname(path), *name = g_path_get_basename(path);
    const CordonTreeRequest request = { .base = base, .paths = CORDON_STRV(name) };
    g_autoptr(CordonJob) job = cordon_job_new(
        "copy", json_pack("{so so sI}", "name", cordon_json_from_bytes(name), "target",
                          cordon_json_from_bytes(target), "room", (json_int_t)room_in(folder)));
    g_autoptr(GError) failure = NULL;

    cordon_job_may_write(job, folder);

    json_t *result = cordon_transfer_run(session, CORDON_SERVICE_GET, &request, job, -1, &failure);
    if (g_error_matches(failure, CORDON_ERROR, CORDON_ERROR_EMPTY))
        fail_for(error, path, "does not exist in the guest");
    else if (failure != NULL)
        g_propagate_error(error, g_steal_pointer(&failure));
    return result;
}

/* With what is there now as the old side, it is replaced rather than merged with. */
static gboolean add_old_sides(CordonChanges *changes, int root, GError **error)
{
    for (guint i = 0; i < changes->files->len; i++) {
        CordonChange *change = changes->files->pdata[i];
        g_auto(CordonContent) old = { 0 };

        if (!cordon_worktree_read(root, change->path, &old, error) ||
            !cordon_changes_write(changes, change, CORDON_OLD,
                                  old.bytes ? cordon_mode_simplify(old.mode) : 0, old.bytes, error))
            return FALSE;
    }
    return TRUE;
}

CordonChanges *cordon_copy_out(const CordonSession *session, const char *source,
                               const char *destination, const char *folder,
                               CordonLeftBehind *left_behind, GError **error)
{
    if (!check_links(session, destination, error))
        return NULL;
    g_autofree char *path = guest_path(session, source), *name = g_path_get_basename(path);
    g_autofree char *full = host_target(destination, name), *top = find_root(session, full, error);
    cordon_autofd int root = top ? cordon_worktree_open(top, error) : -1;

    if (root < 0)
        return NULL;
    const char *target = full + strlen(top) + (full[strlen(top)] == '/');

    if (!cordon_change_path_check(target, error) || !cordon_make_dir(folder, error))
        return NULL;
    g_autoptr(json_t) result = fetch(session, path, target, folder, error);
    g_autoptr(CordonChanges) written =
        result ? cordon_incoming_adopt(folder, cordon_session_workspace(session)->name, top, error)
               : NULL;
    g_autoptr(CordonChanges) changes =
        written ? cordon_copy_result_read(result, written, target, left_behind, error) : NULL;

    return changes != NULL && add_old_sides(changes, root, error) ? g_steal_pointer(&changes)
                                                                  : NULL;
}
