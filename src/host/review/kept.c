#include "review/kept.h"

#include "base/bytes.h"
#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/path.h"
#include "changes/manifest.h"
#include "changes/worktree.h"
#include "review/judge.h"
#include "review/stored.h"
#include "store/workspace.h"

#include <string.h>
#include <sys/stat.h>

/* All that was left behind. The manifest beside it lists what was too large to keep whole. */
#define NAMES_FILE "names.json"
#define NAMES_VERSION 1

static char *entry_path(const char *name, const char *prefix, gint64 machine, const char *suffix)
{
    g_autofree char *folder = cordon_workspace_folder(name);

    return g_strdup_printf("%s/%s%" G_GINT64_FORMAT "%s", folder, prefix, machine, suffix);
}

/* Returns: the paths of the workspace's entries that start with @prefix, oldest first. */
static GPtrArray *list_entries(const char *name, const char *prefix, GError **error)
{
    g_autofree char *folder = cordon_workspace_folder(name);
    g_auto(GStrv) names = cordon_list_folder(folder, error);
    GPtrArray *paths = names != NULL ? g_ptr_array_new_with_free_func(g_free) : NULL;

    for (char **entry = names; entry != NULL && *entry != NULL; entry++) {
        if (g_str_has_prefix(*entry, prefix))
            g_ptr_array_add(paths, g_build_filename(folder, *entry, NULL));
    }
    return paths;
}

gboolean cordon_kept_store_spares(const CordonChanges *changes, CordonChanges *spares,
                                  gint64 machine, GError **error)
{
    g_autofree char *folder = entry_path(spares->name, CORDON_SPARES_PREFIX, machine, "");
    g_autofree char *file = g_build_filename(spares->folder, NAMES_FILE, NULL);
    g_autoptr(json_t) names = json_pack("{s:[]}", "paths");

    if (changes->left_behind->len == 0)
        return cordon_remove_tree(folder, error);
    for (guint i = 0; i < changes->left_behind->len; i++)
        json_array_append_new(json_object_get(names, "paths"),
                              cordon_json_from_bytes(changes->left_behind->pdata[i]));
    return cordon_json_save(file, names, NAMES_VERSION, error) &&
           cordon_changes_save(spares, error) && cordon_sync_file_system(spares->folder, error) &&
           cordon_swap_in(spares->folder, folder, error);
}

void cordon_kept_name_left_behind(CordonChanges *changes, gint64 machine)
{
    g_autofree char *file =
        entry_path(changes->name, CORDON_SPARES_PREFIX, machine, "/" NAMES_FILE);
    g_autoptr(json_t) names = cordon_json_load(file, NAMES_VERSION, NULL);
    g_autofree char **paths = cordon_json_to_strv(json_object_get(names, "paths"));

    for (char **path = paths; *path != NULL; path++)
        g_ptr_array_add(changes->left_behind, *path);
}

static gboolean is_pending(const char *name)
{
    g_autoptr(CordonChanges) earlier = cordon_changes_load(name, NULL);

    return earlier != NULL && earlier->n_patches > 0 && !earlier->patches_applied;
}

gboolean cordon_kept_compare_series(CordonChanges *changes, gint64 machine, const char *draft,
                                    GError **error)
{
    g_autofree char *file = entry_path(changes->name, CORDON_SERIES_PREFIX, machine, ".patch");

    if (cordon_is_missing(draft))
        return TRUE;

    g_autoptr(GBytes) series = cordon_content_map(draft, error);
    g_autoptr(GBytes) earlier = cordon_content_map(file, NULL);
    if (series == NULL)
        return FALSE;

    changes->patches_applied =
        earlier != NULL && cordon_bytes_equal(earlier, series) && !is_pending(changes->name);
    return TRUE;
}

gboolean cordon_kept_store_series(const CordonChanges *changes, gint64 machine, const char *draft,
                                  GError **error)
{
    g_autofree char *file = entry_path(changes->name, CORDON_SERIES_PREFIX, machine, ".patch");
    struct stat earlier = { 0 }, now = { 0 };

    if (cordon_is_missing(draft))
        return TRUE;
    if (stat(draft, &now) != 0)
        return cordon_worktree_fail(error, "read", draft);
    /* One that was cut short must not replace a whole one. */
    if (now.st_size == 0 ||
        (changes->incomplete != NULL && stat(file, &earlier) == 0 && earlier.st_size > now.st_size))
        return TRUE;
    return cordon_sync_tree(draft, error) && cordon_move(draft, file, error);
}

GBytes *cordon_kept_read_series(const char *name, GError **error)
{
    g_autoptr(GPtrArray) files = list_entries(name, CORDON_SERIES_PREFIX, error);
    g_autoptr(GString) all = g_string_new(NULL);

    for (guint i = 0; files != NULL && i < files->len; i++) {
        g_autoptr(GBytes) series = cordon_content_map(files->pdata[i], error);

        if (series == NULL || files->len == 1)
            return g_steal_pointer(&series);
        g_string_append_len(all, g_bytes_get_data(series, NULL), (gssize)g_bytes_get_size(series));
    }
    return files != NULL ? g_string_free_to_bytes(g_steal_pointer(&all)) : NULL;
}

gboolean cordon_kept_has_series(const char *name)
{
    g_autoptr(GPtrArray) files = list_entries(name, CORDON_SERIES_PREFIX, NULL);

    return files == NULL || files->len > 0;
}

gboolean cordon_kept_discard(const char *name, gint64 machine, GError **error)
{
    g_autofree char *spares = entry_path(name, CORDON_SPARES_PREFIX, machine, "");
    g_autofree char *series = entry_path(name, CORDON_SERIES_PREFIX, machine, ".patch");

    return cordon_remove_tree(spares, error) && cordon_remove_tree(series, error);
}

static gboolean is_fetched(const CordonChanges *spares, const CordonChange *spare, int root)
{
    g_autoptr(GBytes) bytes =
        root >= 0 ? cordon_changes_read(spares, spare, CORDON_NEW, NULL) : NULL;
    g_auto(CordonContent) host = { 0 };

    return bytes != NULL && cordon_worktree_read(root, spare->path, &host, NULL) &&
           host.bytes != NULL && cordon_bytes_equal(bytes, host.bytes);
}

GPtrArray *cordon_kept_list_unfetched(const char *name, const char *project, GError **error)
{
    g_autoptr(GPtrArray) folders = list_entries(name, CORDON_SPARES_PREFIX, error);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = cordon_change_path_table(NULL);
    cordon_autofd int root = project != NULL ? cordon_worktree_open(project, NULL) : -1;

    for (guint i = folders != NULL ? folders->len : 0; i-- > 0;) {
        g_autoptr(CordonChanges) spares = cordon_changes_load_folder(folders->pdata[i], error);

        if (spares == NULL)
            return NULL;
        for (guint n = 0; n < spares->files->len; n++) {
            const CordonChange *spare = spares->files->pdata[n];

            if (g_hash_table_add(seen, g_strdup(spare->path)) && !is_fetched(spares, spare, root))
                g_ptr_array_add(paths, g_strdup(spare->path));
        }
    }
    return folders != NULL ? g_steal_pointer(&paths) : NULL;
}

GPtrArray *cordon_kept_list_dropped(const CordonChanges *changes)
{
    g_autoptr(GPtrArray) spares = cordon_kept_list_unfetched(changes->name, NULL, NULL);
    g_autoptr(GHashTable) kept = cordon_change_path_table(NULL);
    GPtrArray *dropped = g_ptr_array_new();

    for (guint i = 0; spares != NULL && i < spares->len; i++) {
        char *path = spares->pdata[i];

        while (g_hash_table_add(kept, g_strdup(path)) && cordon_change_path_ascend(path))
            continue;
    }
    for (guint i = 0; i < changes->left_behind->len; i++) {
        if (!g_hash_table_contains(kept, changes->left_behind->pdata[i]))
            g_ptr_array_add(dropped, changes->left_behind->pdata[i]);
    }
    return dropped;
}

gboolean cordon_kept_share_spares(const char *name, const char *heir, GError **error)
{
    g_autoptr(GPtrArray) folders = list_entries(name, CORDON_SPARES_PREFIX, error);
    g_autofree char *home = cordon_workspace_folder(heir);

    for (guint i = 0; folders != NULL && i < folders->len; i++) {
        g_autofree char *copy =
            g_build_filename(home, cordon_change_path_name(folders->pdata[i]), NULL);

        if (!cordon_copy_tree(folders->pdata[i], copy, TRUE, error))
            return FALSE;
    }
    return folders != NULL;
}

typedef struct {
    CordonChanges *changes;
    const CordonGlobs *approve, *skip;
    const char *path;
    int root;
    GHashTable *found;
    gboolean whole, plain;
} Return;

/* With what the host has now as its old side, the file is replaced rather than merged with. */
static gboolean add_spare(Return *work, const CordonChanges *spares, const CordonChange *spare,
                          GError **error)
{
    g_autoptr(GBytes) bytes = cordon_changes_read(spares, spare, CORDON_NEW, error);
    g_auto(CordonContent) old = { 0 };

    if (bytes == NULL || !cordon_worktree_read(work->root, spare->path, &old, error))
        return FALSE;

    /* Left pending, it could be neither applied nor continued without that approval. */
    if (old.mode != 0 && spare->held != NULL) {
        if (cordon_globs_cover(work->skip, spare->path, FALSE))
            return TRUE;
        if (!cordon_globs_cover(work->approve, spare->path, FALSE))
            return cordon_fail(error,
                               "nothing was applied: %s %s; name it with --approve or --skip",
                               spare->path, spare->held);
    }

    CordonChange *change = cordon_changes_add(work->changes, spare->path);
    change->is_output = TRUE;
    change->held = old.mode != 0 ? g_strdup(spare->held) : NULL;
    if (change->held != NULL)
        g_hash_table_add(work->changes->guarded, g_strdup(change->path));
    return cordon_changes_write(work->changes, change, CORDON_NEW, spare->mode[CORDON_NEW], bytes,
                                error) &&
           cordon_changes_write(work->changes, change, CORDON_OLD,
                                old.bytes != NULL ? cordon_mode_simplify(old.mode) : 0, old.bytes,
                                error);
}

static gboolean take_from(Return *work, const char *folder, GHashTable *present, GError **error)
{
    g_autoptr(CordonChanges) spares = cordon_changes_load_folder(folder, error);

    for (guint i = 0; spares != NULL && i < spares->left_behind->len; i++) {
        const char *cut = spares->left_behind->pdata[i];

        work->whole &=
            !cordon_path_is_within(cut, work->path) &&
            (!cordon_path_is_within(work->path, cut) || cordon_changes_find(spares, work->path));
    }
    for (guint i = 0; spares != NULL && i < spares->files->len; i++) {
        const CordonChange *spare = spares->files->pdata[i];

        if (spare->mode[CORDON_NEW] == 0 || !cordon_path_is_within(spare->path, work->path) ||
            !g_hash_table_add(work->found, g_strdup(spare->path)))
            continue;
        if (g_str_equal(spare->path, work->path))
            work->plain = spare->held == NULL || cordon_worktree_mode(work->root, spare->path) == 0;
        if (!g_hash_table_contains(present, spare->path) && !add_spare(work, spares, spare, error))
            return FALSE;
    }
    return spares != NULL;
}

static gboolean take_all(Return *work, GError **error)
{
    g_autoptr(GPtrArray) folders = list_entries(work->changes->name, CORDON_SPARES_PREFIX, error);
    g_autoptr(GHashTable) present = cordon_change_path_table(NULL);

    for (guint i = 0; i < work->changes->files->len; i++)
        g_hash_table_add(present, g_strdup(((CordonChange *)work->changes->files->pdata[i])->path));
    for (guint i = folders != NULL ? folders->len : 0; i-- > 0;) {
        if (!take_from(work, folders->pdata[i], present, error))
            return FALSE;
    }
    cordon_changes_sort(work->changes);
    return folders != NULL;
}

/* Returns: a copy of the pending set, or else an empty one, in @draft. */
static CordonChanges *draft_set(const char *name, const char *project, const char *draft,
                                GError **error)
{
    g_autofree char *pending = cordon_changes_folder(name);

    if (!cordon_remove_tree(draft, error))
        return NULL;
    if (cordon_is_missing(pending))
        return cordon_changes_new(name, draft, project, error);

    CordonChanges *changes = cordon_copy_tree(pending, draft, TRUE, error)
                                 ? cordon_changes_load_folder(draft, error)
                                 : NULL;
    /* It gains files, so the manifest in an earlier apply's journal no longer fits it. */
    if (changes != NULL) {
        g_free(changes->id);
        g_free(changes->name);
        changes->id = g_uuid_string_random();
        changes->name = g_strdup(name);
    }
    return changes;
}

static gboolean has_login(const CordonChange *change)
{
    return change != NULL && change->has_login;
}

gboolean cordon_kept_bring_back(const char *name, const char *project, CordonSparesWanted *wanted,
                                GError **error)
{
    const char *path = wanted->path;
    g_autofree char *pending = cordon_changes_folder(name);
    g_autofree char *draft = g_strconcat(pending, ".draft", NULL);
    cordon_autofd int lock = cordon_changes_lock(name, error);
    g_autoptr(CordonChanges) changes = lock >= 0 ? draft_set(name, project, draft, error) : NULL;
    cordon_autofd int root = changes != NULL ? cordon_worktree_open(project, error) : -1;
    g_autoptr(GHashTable) found = cordon_change_path_table(NULL);
    g_autoptr(CordonGlobs) approve = cordon_change_globs_new(wanted->approve);
    g_autoptr(CordonGlobs) skip = cordon_change_globs_new(wanted->skip);
    Return work = { changes, approve, skip, path, root, found, .whole = TRUE };
    gboolean ok = root >= 0 && take_all(&work, error);

    if (ok && g_hash_table_size(found) == 0)
        ok = cordon_fail(error, "%s kept nothing at %s%s", name, path,
                         work.whole ? "; dependency and cache folders need `run --out`"
                                    : ", as it was too large; use `run --out`");
    ok = ok && cordon_judge_briefly(changes, error) && cordon_changes_save(changes, error) &&
         cordon_changes_replace(name, draft, error);
    if (lock >= 0)
        cordon_remove_tree(draft, NULL);
    wanted->whole = work.whole;
    wanted->plain = ok && work.plain && !has_login(cordon_changes_find(changes, path));
    return ok;
}
