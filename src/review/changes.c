/*
 * A change set needs neither the guest nor the packs, so both can be deleted once it is stored:
 *
 *   manifest.json   paths, modes and verdicts
 *   old/N, new/N    the two sides of change N, as ordinary files even for links
 *   objects/        the guest's commits, kept apart from the project's until they are applied
 *
 * No name chosen by the guest is used as a file name here.
 */
#include "review/changes.h"

#include "base/error.h"
#include "base/file.h"
#include "base/paths.h"
#include "review/worktree.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

static void change_free(gpointer data)
{
    CordonChange *change = data;

    g_free(change->path);
    g_free(change->held);
    g_free(change->note);
    g_free(change);
}

void cordon_branch_free(CordonBranch *branch)
{
    g_free(branch->name);
    g_free(branch->commit);
    g_free(branch->since);
    g_free(branch->guest_name);
    g_free(branch);
}

CordonChanges *cordon_changes_alloc(const char *name, const char *folder, const char *project)
{
    CordonChanges *changes = g_new(CordonChanges, 1);
    *changes = (CordonChanges){
        .id = g_uuid_string_random(),
        .name = g_strdup(name),
        .folder = g_strdup(folder),
        .project = g_strdup(project),
        .files = g_ptr_array_new_with_free_func(change_free),
        .branches = g_ptr_array_new_with_free_func((GDestroyNotify)cordon_branch_free),
        .held_in_commits = cordon_change_path_table(g_free),
        .known_commits = g_ptr_array_new_with_free_func(g_free),
        .warnings = g_ptr_array_new_with_free_func(g_free),
    };
    return changes;
}

CordonChanges *cordon_changes_new(const char *name, const char *folder, const char *project,
                                  GError **error)
{
    g_autofree char *old = g_build_filename(folder, "old", NULL);
    g_autofree char *new = g_build_filename(folder, "new", NULL);

    if (g_mkdir_with_parents(old, 0700) != 0 || g_mkdir_with_parents(new, 0700) != 0) {
        cordon_worktree_fail(error, "create", folder);
        return NULL;
    }
    return cordon_changes_alloc(name, folder, project);
}

void cordon_changes_free(CordonChanges *changes)
{
    g_free(changes->id);
    g_free(changes->name);
    g_free(changes->folder);
    g_free(changes->project);
    g_free(changes->start_commit);
    g_free(changes->leftovers);
    g_ptr_array_unref(changes->files);
    g_ptr_array_unref(changes->branches);
    g_ptr_array_unref(changes->known_commits);
    g_ptr_array_unref(changes->warnings);
    g_hash_table_unref(changes->held_in_commits);
    g_free(changes);
}

CordonChange *cordon_changes_add(CordonChanges *changes, const char *path)
{
    CordonChange *change = g_new0(CordonChange, 1);

    change->path = g_strdup(path);
    change->number = changes->files->len;
    g_ptr_array_add(changes->files, change);
    return change;
}

char *cordon_changes_folder(const char *name)
{
    return cordon_path(CORDON_DIR_STATE, "workspaces", name, "changes", NULL);
}

char *cordon_changes_applied_folder(const char *name)
{
    return cordon_path(CORDON_DIR_STATE, "workspaces", name, "applied", NULL);
}

CordonChanges *cordon_changes_load(const char *name, GError **error)
{
    g_autofree char *folder = cordon_changes_folder(name);

    if (!g_file_test(folder, G_FILE_TEST_IS_DIR)) {
        cordon_fail(error, "%s has no pending changes", name);
        return NULL;
    }

    /* A fork copies the folder, manifest and all. */
    CordonChanges *changes = cordon_changes_load_folder(folder, error);
    if (changes != NULL) {
        g_free(changes->name);
        changes->name = g_strdup(name);
    }
    return changes;
}

int cordon_changes_lock(const char *name, GError **error)
{
    g_autofree char *file = cordon_path(CORDON_DIR_STATE, "workspaces", name, "changes.lock", NULL);

    return cordon_lock(file, LOCK_EX, error);
}

gboolean cordon_changes_discard(const char *name, GError **error)
{
    g_autofree char *folder = cordon_changes_folder(name);
    g_autofree char *doomed = g_strconcat(folder, ".discarded", NULL);

    /* Renamed first, so that a crash cannot leave half a set pending. */
    if (!cordon_remove_tree(doomed, error))
        return FALSE;
    if (rename(folder, doomed) != 0)
        return errno == ENOENT || cordon_worktree_fail(error, "discard", folder);
    return cordon_remove_tree(doomed, error);
}

const char *cordon_change_status(const CordonChange *change)
{
    if (change->mode[CORDON_OLD] == 0)
        return "added";
    return change->mode[CORDON_NEW] == 0 ? "deleted" : "modified";
}

gboolean cordon_changes_pending(const CordonChanges *changes)
{
    CordonTotals totals = cordon_changes_totals(changes, TRUE);

    return totals.files > 0 || totals.commits > 0;
}

CordonTotals cordon_changes_totals(const CordonChanges *changes, gboolean pending_only)
{
    CordonTotals totals = { 0 };

    for (guint i = 0; i < changes->branches->len; i++) {
        const CordonBranch *branch = changes->branches->pdata[i];
        if (!pending_only || !branch->applied)
            totals.commits = changes->n_commits;
    }
    if (totals.commits > 0)
        totals.held = g_hash_table_size(changes->held_in_commits);

    for (guint i = 0; i < changes->files->len; i++) {
        const CordonChange *change = changes->files->pdata[i];
        gboolean counted =
            totals.commits > 0 && g_hash_table_contains(changes->held_in_commits, change->path);

        if (pending_only && change->applied) {
            totals.held -= counted && change->held != NULL;
            continue;
        }
        totals.files++;
        totals.added += change->added;
        totals.removed += change->removed;
        totals.held += change->held != NULL && !counted;
    }
    return totals;
}

char *cordon_changes_describe(const CordonChanges *changes, gboolean pending_only)
{
    CordonTotals totals = cordon_changes_totals(changes, pending_only);
    GString *text = g_string_new(NULL);

    if (totals.files > 0)
        g_string_printf(text, "%u file%s changed (+%" G_GUINT64_FORMAT " -%" G_GUINT64_FORMAT ")",
                        totals.files, totals.files == 1 ? "" : "s", totals.added, totals.removed);
    if (totals.commits > 0)
        g_string_append_printf(text, "%s%u commit%s", text->len > 0 ? ", " : "", totals.commits,
                               totals.commits == 1 ? "" : "s");
    if (totals.held > 0)
        g_string_append_printf(text, ", %u held", totals.held);
    if (text->len == 0)
        g_string_assign(text, "No changes");
    return g_string_free(text, FALSE);
}

static int compare_with_change(const void *path, const void *element)
{
    return strcmp(path, (*(CordonChange *const *)element)->path);
}

CordonChange *cordon_changes_find(const CordonChanges *changes, const char *path)
{
    if (changes->files->len == 0)
        return NULL;

    CordonChange **found = bsearch(path, changes->files->pdata, changes->files->len,
                                   sizeof(gpointer), compare_with_change);
    return found != NULL ? *found : NULL;
}

char *cordon_changes_side_file(const CordonChanges *changes, const CordonChange *change,
                               CordonSide side)
{
    return g_strdup_printf("%s/%s/%u", changes->folder, side == CORDON_OLD ? "old" : "new",
                           change->number);
}

GBytes *cordon_changes_read(const CordonChanges *changes, const CordonChange *change,
                            CordonSide side, GError **error)
{
    g_autofree char *file = cordon_changes_side_file(changes, change, side);

    return change->mode[side] != 0 ? cordon_content_map(file, error) : g_bytes_new_static("", 0);
}

gboolean cordon_changes_write(const CordonChanges *changes, CordonChange *change, CordonSide side,
                              guint32 mode, GBytes *bytes, GError **error)
{
    g_autofree char *file = cordon_changes_side_file(changes, change, side);

    change->mode[side] = mode;
    change->size[side] = mode != 0 ? g_bytes_get_size(bytes) : 0;
    return mode == 0 || cordon_content_store(file, bytes, error);
}

char *cordon_changes_pack_file(const CordonChanges *changes)
{
    return g_build_filename(changes->folder, "objects/pack/pack-guest.pack", NULL);
}
