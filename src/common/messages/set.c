#include "messages/set.h"

#include "base/error.h"
#include "base/text.h"
#include "changes/manifest.h"
#include "messages/intake.h"
#include "wire/codec.h"

#include <limits.h>
#include <sys/stat.h>

/* A reason can quote a few paths. */
#define TEXT_MAX (16 * PATH_MAX)
#define REF_MAX 1000

static gboolean is_text(const char *text)
{
    return text == NULL || strlen(text) <= TEXT_MAX;
}

static gboolean all_are(const GPtrArray *texts, gboolean (*is_fit)(const char *text))
{
    for (guint i = 0; i < texts->len; i++) {
        if (!is_fit(texts->pdata[i]))
            return FALSE;
    }
    return TRUE;
}

static gboolean is_id_or_none(const char *id)
{
    return id == NULL || cordon_is_object_id(id);
}

static gboolean is_side(guint32 mode, guint64 size)
{
    if (mode == 0 || mode == CORDON_MODE_FOLDER)
        return size == 0;
    return mode == CORDON_MODE_FILE || mode == CORDON_MODE_PROGRAM ||
           (mode == CORDON_MODE_LINK && size < PATH_MAX);
}

/* Or the second would be written through the first, which can be a link. */
static gboolean lies_beneath_file(const CordonChanges *changes, const CordonChange *change)
{
    g_autofree char *above = g_strdup(change->path);

    while (change->mode[CORDON_NEW] != 0 && cordon_change_path_ascend(above)) {
        const CordonChange *other = cordon_changes_find(changes, above);

        if (other != NULL && other->mode[CORDON_NEW] != 0 && !S_ISDIR(other->mode[CORDON_NEW]))
            return TRUE;
    }
    return FALSE;
}

static gboolean are_verdicts_fit(const CordonChanges *changes)
{
    GHashTableIter iter;
    gpointer path, reason;

    for (guint i = 0; i < changes->files->len; i++) {
        const CordonChange *change = changes->files->pdata[i];

        if (!is_text(change->held) || !is_text(change->held_anyway) || !is_text(change->note))
            return FALSE;
    }
    g_hash_table_iter_init(&iter, changes->held_in_commits);
    while (g_hash_table_iter_next(&iter, &path, &reason)) {
        if (!is_text(path) || !is_text(reason))
            return FALSE;
    }
    g_hash_table_iter_init(&iter, changes->guarded);
    while (g_hash_table_iter_next(&iter, &path, NULL)) {
        if (!is_text(path))
            return FALSE;
    }
    return TRUE;
}

static gboolean are_files_fit(const CordonChanges *changes)
{
    const GPtrArray *files = changes->files;

    for (guint i = 0; i < files->len; i++) {
        const CordonChange *change = files->pdata[i];

        if ((i > 0 && strcmp(((CordonChange *)files->pdata[i - 1])->path, change->path) >= 0) ||
            change->part[CORDON_OLD] != NULL || change->part[CORDON_NEW] != NULL ||
            change->applied || change->mode[CORDON_OLD] == CORDON_MODE_FOLDER ||
            !is_side(change->mode[CORDON_OLD], change->size[CORDON_OLD]) ||
            !is_side(change->mode[CORDON_NEW], change->size[CORDON_NEW]) ||
            lies_beneath_file(changes, change))
            return FALSE;
    }
    return TRUE;
}

/* It goes into git's input, and into commands that the user is shown. */
static gboolean is_plain_ref(const char *ref, gsize longest)
{
    return strlen(ref) <= longest && cordon_change_path_is_plain(ref) &&
           ref[strspn(ref, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-/")] == '\0';
}

static gboolean is_own_ref(const char *ref, const char *name)
{
    g_autofree char *branch = g_strconcat("refs/heads/cordon/", name, NULL);
    g_autofree char *branches = g_strconcat(branch, "-", NULL);
    g_autofree char *others = g_strconcat("refs/cordon/", name, "/", NULL);

    return is_plain_ref(ref, REF_MAX) &&
           (g_str_equal(ref, branch) || g_str_has_prefix(ref, branches) ||
            g_str_has_prefix(ref, others));
}

static gboolean are_commits_fit(const CordonCommits *commits, const char *name)
{
    for (guint i = 0; i < commits->tips->len; i++) {
        const CordonTip *tip = commits->tips->pdata[i];

        if (tip->applied || !is_own_ref(tip->ref, name) || !cordon_is_object_id(tip->object) ||
            !cordon_is_object_id(tip->commit) || !is_id_or_none(tip->since) ||
            !is_text(tip->guest_name) || tip->placed != NULL)
            return FALSE;
    }
    return all_are(commits->known, cordon_is_object_id);
}

static gboolean is_fit(const CordonChanges *changes, const char *name)
{
    for (guint i = 0; i < changes->repositories->len; i++) {
        if (!are_commits_fit(changes->repositories->pdata[i], name))
            return FALSE;
    }
    return changes->repositories->len <= CORDON_REPOSITORIES_MAX + 1 && are_files_fit(changes) &&
           are_verdicts_fit(changes) && all_are(changes->left_behind, is_text) &&
           all_are(changes->warnings, is_text) && is_text(changes->incomplete) &&
           is_text(changes->end_branch) && is_id_or_none(changes->start_commit) &&
           changes->leftovers == NULL && !changes->patches_applied;
}

static void replace(char **text, char *with)
{
    g_free(*text);
    *text = with;
}

CordonChanges *cordon_set_read(const json_t *manifest, const char *folder, const char *name,
                               const char *project, GError **error)
{
    g_autoptr(CordonChanges) changes = cordon_manifest_read(manifest, folder, NULL);

    if (changes == NULL || !is_fit(changes, name)) {
        cordon_intake_misbehaved(error);
        return NULL;
    }
    replace(&changes->id, g_uuid_string_random());
    replace(&changes->name, g_strdup(name));
    replace(&changes->project, g_strdup(project));
    if (changes->incomplete != NULL)
        replace(&changes->incomplete, cordon_text_escape(changes->incomplete));
    return g_steal_pointer(&changes);
}

static gboolean has_same_paths(const CordonChanges *a, const CordonChanges *b)
{
    for (guint i = 0; a->files->len == b->files->len && i < a->files->len; i++) {
        if (!g_str_equal(((CordonChange *)a->files->pdata[i])->path,
                         ((CordonChange *)b->files->pdata[i])->path))
            return FALSE;
    }
    return a->files->len == b->files->len;
}

static void take_verdict(CordonChange *change, CordonChange *judged)
{
    /* Only a hold for uncommitted work can lapse, as the user may have committed since. */
    if (judged->held != NULL || change->loses_work) {
        char *lasting = change->loses_work ? g_steal_pointer(&change->held_anyway) : NULL;

        replace(&change->held, judged->held != NULL ? g_strdup(judged->held) : g_strdup(lasting));
        replace(&change->held_anyway, g_steal_pointer(&judged->held_anyway));
        change->loses_work = judged->loses_work;
        g_free(lasting);
    }
    replace(&change->note, g_steal_pointer(&judged->note));
    change->has_login |= judged->has_login;
    change->added = judged->added;
    change->removed = judged->removed;
    change->binary = judged->binary;
}

static void take_renames(CordonChanges *changes, const CordonChanges *judged)
{
    for (guint i = 0; i < judged->renames->len; i++) {
        CordonRename rename = *(CordonRename *)judged->renames->pdata[i];

        rename.from = cordon_changes_find(changes, rename.from->path);
        rename.to = cordon_changes_find(changes, rename.to->path);
        cordon_changes_add_rename(changes, rename);
    }
}

gboolean cordon_set_take_verdicts(CordonChanges *changes, const json_t *manifest, GError **error)
{
    g_autoptr(CordonChanges) judged = cordon_manifest_read(manifest, changes->folder, NULL);
    GHashTableIter iter;
    gpointer path, reason;

    if (judged == NULL || !has_same_paths(changes, judged) || !are_verdicts_fit(judged))
        return cordon_intake_misbehaved(error);
    for (guint i = 0; i < changes->files->len; i++)
        take_verdict(changes->files->pdata[i], judged->files->pdata[i]);
    take_renames(changes, judged);
    g_hash_table_iter_init(&iter, judged->held_in_commits);
    while (g_hash_table_iter_next(&iter, &path, &reason)) {
        g_hash_table_insert(changes->held_in_commits, g_strdup(path), g_strdup(reason));
        if (g_hash_table_contains(judged->logins_in_commits, path))
            g_hash_table_add(changes->logins_in_commits, g_strdup(path));
    }
    g_hash_table_iter_init(&iter, judged->guarded);
    while (g_hash_table_iter_next(&iter, &path, NULL))
        g_hash_table_add(changes->guarded, g_strdup(path));
    return TRUE;
}

GArray *cordon_set_split_patch(const CordonChanges *changes, GBytes *output, GError **error)
{
    g_autoptr(GArray) parts = g_array_new(FALSE, TRUE, sizeof(CordonPart));
    CordonReader reader = { g_bytes_get_data(output, NULL), g_bytes_get_size(output) };

    g_array_set_size(parts, changes->files->len + changes->renames->len);
    for (guint i = 0; i < parts->len; i++) {
        guint place =
            i < changes->files->len ? ((CordonChange *)changes->files->pdata[i])->number : i;
        CordonPart *part = &g_array_index(parts, CordonPart, place);

        part->size = cordon_take_u64(&reader);
        part->start = (const char *)cordon_take(&reader, part->size);
    }
    return cordon_reader_done(&reader) || cordon_intake_misbehaved(error) ? g_steal_pointer(&parts)
                                                                          : NULL;
}

static void take_hunk(CordonReader *reader, GArray *hunks, guint first, guint count)
{
    CordonHunk hunk = { .text.size = cordon_take_u32(reader), .first = first, .count = count };

    hunk.text.start = (const char *)cordon_take(reader, hunk.text.size);
    reader->bad |= count == 0 || hunk.text.size == 0;
    g_array_append_val(hunks, hunk);
}

GArray *cordon_set_read_hunks(GBytes *output, guint *edits, GError **error)
{
    g_autoptr(GArray) hunks = g_array_new(FALSE, FALSE, sizeof(CordonHunk));
    CordonReader reader = { g_bytes_get_data(output, NULL), g_bytes_get_size(output) };

    for (*edits = 0; reader.left > 0 && !reader.bad;) {
        guint count = cordon_take_u32(&reader);

        take_hunk(&reader, hunks, *edits, count);
        for (guint i = 0; count > 1 && i < count && !reader.bad; i++)
            take_hunk(&reader, hunks, *edits + i, 1);
        *edits += count;
    }
    return cordon_reader_done(&reader) || cordon_intake_misbehaved(error) ? g_steal_pointer(&hunks)
                                                                          : NULL;
}

/* Placing may add to a ref's name, and takes the letter case of folders that are there. */
static gboolean is_placed_ref(const char *ref)
{
    g_autofree char *folded = g_ascii_strdown(ref, -1);

    return is_plain_ref(ref, (gsize)2 * REF_MAX) &&
           (g_str_has_prefix(folded, "refs/heads/cordon") ||
            g_str_has_prefix(folded, "refs/cordon"));
}

GStrv cordon_set_read_places(GBytes *output, guint count, GError **error)
{
    g_autofree char *text = g_strndup(g_bytes_get_data(output, NULL), g_bytes_get_size(output));
    g_auto(GStrv) refs = g_strsplit(text != NULL ? g_strchomp(text) : "", "\n", (int)MAX(count, 1));
    gboolean fit = g_strv_length(refs) == count;

    for (guint i = 0; fit && i < count; i++)
        fit = is_placed_ref(refs[i]);
    return fit || cordon_intake_misbehaved(error) ? g_steal_pointer(&refs) : NULL;
}

GPtrArray *cordon_set_read_paths(GBytes *output, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    gsize size;
    const char *text = g_bytes_get_data(output, &size);
    gboolean fit = size == 0 || text[size - 1] == '\0';

    for (gsize at = 0; fit && at < size; at += strlen(text + at) + 1) {
        fit = strlen(text + at) < PATH_MAX * 2 && cordon_change_path_is_plain(text + at);
        g_ptr_array_add(paths, g_strdup(text + at));
    }
    return fit || cordon_intake_misbehaved(error) ? g_steal_pointer(&paths) : NULL;
}
