/*
 * A change set needs neither the guest nor the packs, so both can be deleted once it is stored:
 *
 *   manifest.json   paths, modes and verdicts
 *   old/N, new/N    the two sides of change N, as ordinary files even for links
 *   bundle          in their stead, the small sides
 *   parts/HASH      what takes the place of old/N once some of its hunks are applied
 *   objects/        the guest's commits, kept apart from the project's until they are applied
 *   nested/N/       the same for each other repository
 *
 * No name chosen by the guest is used as a file name here.
 */
#include "changes/changes.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/worktree.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

static void change_free(gpointer data)
{
    CordonChange *change = data;

    g_free(change->path);
    g_free(change->held);
    g_free(change->held_anyway);
    g_free(change->note);
    g_free(change->part[CORDON_OLD]);
    g_free(change->part[CORDON_NEW]);
    g_free(change);
}

CordonChanges *cordon_changes_alloc(const char *name, const char *folder, const char *project)
{
    CordonChanges *changes = g_new(CordonChanges, 1);
    *changes = (CordonChanges){
        .id = g_uuid_string_random(),
        .name = g_strdup(name),
        .folder = g_strdup(folder),
        .project = g_strdup(project),
        .bundle = cordon_bundle_new(),
        .files = g_ptr_array_new_with_free_func(change_free),
        .renames = g_ptr_array_new_with_free_func(g_free),
        .repositories = g_ptr_array_new_with_free_func((GDestroyNotify)cordon_commits_free),
        .held_in_commits = cordon_change_path_table(g_free),
        .logins_in_commits = cordon_change_path_table(NULL),
        .guarded = cordon_change_path_table(NULL),
        .approved = cordon_change_path_table(NULL),
        .left_behind = g_ptr_array_new_with_free_func(g_free),
        .warnings = g_ptr_array_new_with_free_func(g_free),
    };
    cordon_changes_add_repository(changes, "", FALSE);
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
    cordon_bundle_free(changes->bundle);
    g_free(changes->start_commit);
    g_free(changes->start_branch);
    g_free(changes->end_branch);
    g_free(changes->leftovers);
    g_ptr_array_unref(changes->files);
    g_ptr_array_unref(changes->renames);
    g_free(changes->incomplete);
    g_ptr_array_unref(changes->repositories);
    g_ptr_array_unref(changes->left_behind);
    g_ptr_array_unref(changes->warnings);
    g_hash_table_unref(changes->held_in_commits);
    g_hash_table_unref(changes->logins_in_commits);
    g_hash_table_unref(changes->guarded);
    g_hash_table_unref(changes->approved);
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

static int compare_changes(gconstpointer a, gconstpointer b)
{
    return strcmp((*(CordonChange *const *)a)->path, (*(CordonChange *const *)b)->path);
}

void cordon_changes_sort(CordonChanges *changes)
{
    g_ptr_array_sort(changes->files, compare_changes);
}

void cordon_changes_add_rename(CordonChanges *changes, CordonRename rename)
{
    CordonChange *from = rename.from, *to = rename.to;

    if (from == NULL || to == NULL || from->rename != NULL || to->rename != NULL ||
        from->mode[CORDON_NEW] != 0 || to->mode[CORDON_OLD] != 0 || rename.similarity > 100)
        return;

    guint32 old = from->mode[CORDON_OLD], new = to->mode[CORDON_NEW];
    if (!(S_ISREG(old) && S_ISREG(new)) && !(S_ISLNK(old) && S_ISLNK(new)))
        return;
    rename.number = changes->renames->len;
    g_ptr_array_add(changes->renames, g_memdup2(&rename, sizeof rename));
    from->rename = to->rename = changes->renames->pdata[rename.number];
}

const CordonRename *cordon_change_pending_rename(const CordonChange *change)
{
    const CordonRename *rename = change->rename;

    return rename != NULL && !rename->from->applied && !rename->to->applied ? rename : NULL;
}

CordonCommits *cordon_changes_add_repository(CordonChanges *changes, const char *path,
                                             gboolean is_new)
{
    CordonCommits *commits = cordon_commits_new(path, is_new, changes->repositories->len);

    g_ptr_array_add(changes->repositories, commits);
    return commits;
}

CordonCommits *cordon_changes_own_commits(const CordonChanges *changes)
{
    return changes->repositories->pdata[0];
}

CordonTip *cordon_changes_find_head(const CordonChanges *changes)
{
    const GPtrArray *tips = cordon_changes_own_commits(changes)->tips;
    CordonTip *first = tips->len > 0 ? tips->pdata[0] : NULL;

    return first != NULL && first->is_head ? first : NULL;
}

gboolean cordon_changes_started_on(const CordonChanges *changes, const char *name)
{
    return changes->start_branch != NULL &&
           g_str_equal(cordon_ref_shorten(changes->start_branch), name);
}

gboolean cordon_changes_has_tips(const CordonChanges *changes)
{
    for (guint i = 0; i < changes->repositories->len; i++) {
        if (((CordonCommits *)changes->repositories->pdata[i])->tips->len > 0)
            return TRUE;
    }
    return FALSE;
}

void cordon_changes_fall_short(CordonChanges *changes, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_autofree char *reason = g_strdup_vprintf(format, args);
    va_end(args);
    if (changes->incomplete == NULL)
        changes->incomplete = cordon_text_escape(reason);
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

    return totals.files > 0 || totals.tips > 0 || totals.patches > 0;
}

static void count_file(CordonTotals *totals, const CordonChange *change, const CordonRename *rename)
{
    totals->files++;
    if (rename != NULL && rename->from == change) {
        totals->renames++;
        return;
    }
    totals->added += rename != NULL ? rename->added : change->added;
    totals->removed += rename != NULL ? rename->removed : change->removed;
}

CordonTotals cordon_changes_totals(const CordonChanges *changes, gboolean pending_only)
{
    CordonTotals totals = { 0 };

    for (guint i = 0; i < changes->repositories->len; i++) {
        const GPtrArray *tips = ((CordonCommits *)changes->repositories->pdata[i])->tips;

        for (guint n = 0; n < tips->len; n++) {
            const CordonTip *tip = tips->pdata[n];
            gboolean counts = !pending_only || !tip->applied;

            totals.tips += counts;
            totals.tips_by_kind[tip->kind] += counts;
        }
    }
    totals.commits = totals.tips > 0 ? changes->n_commits : 0;
    totals.patches = pending_only && changes->patches_applied ? 0 : changes->n_patches;
    if (totals.tips > 0)
        totals.held = g_hash_table_size(changes->held_in_commits);

    for (guint i = 0; i < changes->files->len; i++) {
        const CordonChange *change = changes->files->pdata[i];
        gboolean counted =
            totals.tips > 0 && g_hash_table_contains(changes->held_in_commits, change->path);

        if (pending_only && change->applied) {
            totals.held -= counted && change->held != NULL;
            continue;
        }
        count_file(&totals, change,
                   pending_only ? cordon_change_pending_rename(change) : change->rename);
        totals.held += change->held != NULL && !counted;
    }
    return totals;
}

GPtrArray *cordon_changes_held_paths(const CordonChanges *changes)
{
    g_autoptr(GPtrArray) in_commits = cordon_path_keys(changes->held_in_commits);
    gboolean with_commits = cordon_changes_totals(changes, TRUE).tips > 0;
    GPtrArray *paths = g_ptr_array_new();

    for (guint i = 0; i < changes->files->len; i++) {
        const CordonChange *change = changes->files->pdata[i];

        if (change->held != NULL && !change->applied)
            g_ptr_array_add(paths, change->path);
    }
    for (guint i = 0; with_commits && i < in_commits->len; i++) {
        const CordonChange *change = cordon_changes_find(changes, in_commits->pdata[i]);

        if (change == NULL || change->held == NULL)
            g_ptr_array_add(paths, in_commits->pdata[i]);
    }
    g_ptr_array_sort(paths, cordon_path_compare);
    return paths;
}

static void append_count(GString *text, guint count, const char *one, const char *many)
{
    if (count > 0 && one != NULL)
        g_string_append_printf(text, "%s%u %s", text->len > 0 ? ", " : "", count,
                               count == 1 ? one : many);
}

char *cordon_changes_describe(const CordonChanges *changes, gboolean pending_only)
{
    CordonTotals totals = cordon_changes_totals(changes, pending_only);
    GString *text = g_string_new(NULL);
    guint files = totals.files - totals.renames;

    if (files > 0)
        g_string_printf(text, "%u file%s changed (+%" G_GUINT64_FORMAT " -%" G_GUINT64_FORMAT ")",
                        files, files == 1 ? "" : "s", totals.added, totals.removed);
    append_count(text, totals.commits, "commit", "commits");
    for (guint kind = 0; kind < CORDON_TIP_KINDS; kind++)
        append_count(text, totals.tips_by_kind[kind], cordon_tip_kinds[kind].one,
                     cordon_tip_kinds[kind].many);
    append_count(text, totals.patches, "commit as a patch", "commits as patches");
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

static CordonSpot find_spot(const CordonChanges *changes, const CordonChange *change,
                            CordonSide side)
{
    return (CordonSpot){ changes->folder, side == CORDON_OLD ? "old" : "new", change->number,
                         change->place[side], change->size[side] };
}

char *cordon_changes_side_file(const CordonChanges *changes, const CordonChange *change,
                               CordonSide side)
{
    const CordonSpot spot = find_spot(changes, change, side);

    return change->part[side] != NULL
               ? g_build_filename(changes->folder, "parts", change->part[side], NULL)
               : cordon_spot_file(&spot);
}

GBytes *cordon_changes_read(const CordonChanges *changes, const CordonChange *change,
                            CordonSide side, GError **error)
{
    const CordonSpot spot = find_spot(changes, change, side);

    if (change->mode[side] == 0)
        return g_bytes_new_static("", 0);
    if (change->part[side] == NULL)
        return cordon_bundle_get(changes->bundle, &spot, error);

    g_autofree char *file = cordon_changes_side_file(changes, change, side);
    return cordon_bundle_map_file(file, spot.size, error);
}

gboolean cordon_changes_write(const CordonChanges *changes, CordonChange *change, CordonSide side,
                              guint32 mode, GBytes *bytes, GError **error)
{
    CordonSpot spot = find_spot(changes, change, side);

    if (mode != 0 && !cordon_bundle_put(changes->bundle, &spot, bytes, error))
        return FALSE;
    change->mode[side] = mode;
    change->size[side] = mode != 0 ? spot.size : 0;
    change->place[side] = mode != 0 ? spot.place : 0;
    return TRUE;
}

char *cordon_changes_quarantine(const CordonChanges *changes, const CordonCommits *commits)
{
    return commits->number == 0 ? g_strdup(changes->folder)
                                : g_strdup_printf("%s/nested/%u", changes->folder, commits->number);
}

GStrv cordon_changes_packs(const CordonChanges *changes, const CordonCommits *commits,
                           GError **error)
{
    g_autofree char *quarantine = cordon_changes_quarantine(changes, commits);
    g_autofree char *folder = g_build_filename(quarantine, "objects/pack", NULL);
    g_auto(GStrv) names = cordon_list_folder(folder, error);
    g_autoptr(GStrvBuilder) packs = g_strv_builder_new();

    for (char **name = names; name != NULL && *name != NULL; name++) {
        g_autofree char *file = g_build_filename(folder, *name, NULL);

        if (g_str_has_suffix(file, ".pack"))
            g_strv_builder_add(packs, file);
    }
    return names != NULL ? g_strv_builder_end(packs) : NULL;
}
