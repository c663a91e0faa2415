/*
 * The user has been editing all through a live run, so its journal is first brought up to date:
 * each step is made to lead from the file as it is now to the same without the guest's work. That
 * work is then nowhere else, so it is made pending before the ordinary rollback takes it away.
 */
#include "apply/live-undo.h"

#include "apply/fold.h"
#include "apply/play.h"
#include "apply/series.h"
#include "apply/undo.h"
#include "base/error.h"
#include "base/file.h"
#include "base/notice.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/manifest.h"
#include "review/judge.h"
#include "review/merge.h"
#include "review/stored.h"
#include "store/workspace.h"

#include <sys/file.h>
#include <sys/stat.h>

enum {
    TANGLED_NAMED = 8
};

typedef struct {
    json_t *facts;              /* workspace.json as it was */
    CordonWorkspace *workspace; /* NULL unless it is still of the same machine */
    int collecting;             /* its lock, which each live round takes too */
} Run;

static void run_clear(Run *run)
{
    json_decref(run->facts);
    g_clear_pointer(&run->workspace, cordon_workspace_free);
    cordon_close(&run->collecting);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, run_clear)

static const CordonWrite *step_at(const CordonWrites *steps, guint i)
{
    return &g_array_index(steps->steps, CordonWrite, i);
}

/* Leaves @run empty if the last undo has nothing live in it. */
static gboolean find_run(Run *run, const char *project, GError **error)
{
    g_auto(Place) place = { 0 };
    g_autoptr(GPtrArray) folders =
        cordon_journal_enter(&place, project, error) ? cordon_journal_list(place.key, error) : NULL;

    if (folders == NULL || folders->len == 0)
        return folders != NULL;

    const char *first = folders->pdata[cordon_journals_go_back(folders, 1)];
    g_autofree char *file = g_build_filename(first, CORDON_WORKSPACE_FACTS, NULL);

    return !cordon_journal_is_live(first) ||
           (run->facts = cordon_workspace_read_facts(file, error)) != NULL;
}

/* Keeps the next round waiting. */
static gboolean pause_run(Run *run, GError **error)
{
    g_autoptr(CordonWorkspace) workspace =
        cordon_workspace_load(cordon_json_string(run->facts, "name"), NULL);

    if (workspace == NULL || workspace->created != cordon_json_int(run->facts, "created"))
        return TRUE;
    run->workspace = g_steal_pointer(&workspace);
    if (cordon_workspace_lacks(run->workspace, CORDON_MARK_LIVE))
        return TRUE;

    g_autofree char *lock = cordon_workspace_path(run->workspace, "collect.lock");
    return (run->collecting = cordon_lock(lock, LOCK_EX, error)) >= 0;
}

/* Or the next round would write it all again. An undo that is refused does not come this far. */
static gboolean end_run(const Run *run, GError **error)
{
    if (run->workspace == NULL || cordon_workspace_lacks(run->workspace, CORDON_MARK_LIVE))
        return TRUE;
    if (!cordon_workspace_mark(run->workspace, CORDON_MARK_LIVE, FALSE, error))
        return FALSE;
    if (cordon_workspace_state(run->workspace) == CORDON_WORKSPACE_RUNNING)
        cordon_tell("%s is no longer live.", run->workspace->name);
    return TRUE;
}

static gboolean catch_up(CordonFold *fold, const CordonWrites *steps, int root, GError **error)
{
    for (guint i = 0; i < steps->steps->len; i++) {
        g_auto(CordonContent) now = { 0 };

        if (!cordon_worktree_read(root, step_at(steps, i)->path, &now, error))
            return FALSE;
        if (S_ISDIR(now.mode))
            now.mode = 0;
        if (!cordon_fold_carry(fold, steps, i, &now, &now, error))
            return FALSE;
    }
    return TRUE;
}

/* The base may not have the user's last edits yet, and must not get them before the guest has. */
static gboolean plan_base(CordonFold *fold, const CordonBase *base, guint i, GError **error)
{
    const char *path = step_at(fold->steps, i)->path;

    g_auto(CordonContent) old = { 0 }, now = { 0 }, known = { 0 }, merged = { 0 };
    CordonBaseFile file;
    CordonMerge outcome;

    if (cordon_base_lookup(base, CORDON_BASE_CURRENT, path, &file) &&
        (known.bytes = cordon_base_read(base, CORDON_BASE_CURRENT, path, error)) == NULL)
        return FALSE;
    known.mode = file.mode;
    if (!cordon_writes_read(fold->steps, i, CORDON_OLD, &old, error) ||
        !cordon_writes_read(fold->steps, i, CORDON_NEW, &now, error) ||
        !cordon_review_merge(&now, &known, &old, &outcome, &merged, error))
        return FALSE;

    return cordon_journal_note_base(fold->facts, fold->steps, path,
                                    outcome == CORDON_MERGE_CLEAN ? &merged : &old, error);
}

static gboolean plan_bases(CordonFold *fold, const Run *run, GError **error)
{
    g_autoptr(CordonBase) base = NULL;
    gboolean ok =
        run->workspace == NULL || cordon_journal_open_base(run->workspace->name, &base, error);

    for (guint i = 0; ok && base != NULL && i < fold->steps->steps->len; i++)
        ok = plan_base(fold, base, i, error);
    return ok;
}

static gboolean check_room(const CordonWrites *steps, int root, GError **error)
{
    g_autoptr(GPtrArray) edited = cordon_writes_find_edited(steps, root, error);

    if (edited == NULL || edited->len == 0)
        return edited != NULL;

    g_autofree char *shown = cordon_text_escape(edited->pdata[0]);
    return cordon_fail_as(error, CORDON_ERROR_CONFLICT,
                          "the live edits were not undone: something of yours is in the way of "
                          "%s; move it first",
                          shown);
}

static gboolean add_changes(CordonChanges *changes, const CordonWrites *steps, GError **error)
{
    for (guint i = 0; i < steps->steps->len; i++) {
        CordonChange *change = cordon_changes_add(changes, step_at(steps, i)->path);

        for (int side = CORDON_OLD; side <= CORDON_NEW; side++) {
            g_auto(CordonContent) content = { 0 };

            if (!cordon_writes_read(steps, i, side, &content, error) ||
                !cordon_changes_write(changes, change, side, cordon_mode_simplify(content.mode),
                                      content.bytes, error))
                return FALSE;
        }
    }
    cordon_changes_sort(changes);
    return cordon_judge_briefly(changes, error);
}

/* Adds @steps to the pending set of the workspace @name, or makes it one. */
static gboolean store_in(const char *name, const char *project, const CordonWrites *steps,
                         GError **error)
{
    g_autofree char *folder = cordon_changes_folder(name);
    g_autofree char *draft = g_strconcat(folder, ".draft", NULL);

    if (!cordon_remove_tree(draft, error) || !cordon_copy_tree(folder, draft, FALSE, error))
        return FALSE;

    g_autoptr(CordonChanges) changes = cordon_is_missing(draft)
                                           ? cordon_changes_new(name, draft, project, error)
                                           : cordon_changes_load_folder(draft, error);
    if (changes == NULL)
        return FALSE;
    /* Whoever has the set as it was must not save it over this one. */
    g_free(changes->id);
    changes->id = g_uuid_string_random();
    return add_changes(changes, steps, error) && cordon_changes_save(changes, error) &&
           cordon_changes_replace(name, draft, error);
}

/* A set has each path once, and that of a machine is replaced by its next collection. */
static gboolean has_room(const CordonWorkspace *workspace, const CordonWrites *steps)
{
    g_autoptr(CordonChanges) pending = cordon_changes_load(workspace->name, NULL);

    for (guint i = 0; pending != NULL && i < steps->steps->len; i++) {
        if (cordon_changes_find(pending, step_at(steps, i)->path) != NULL)
            return FALSE;
    }
    return cordon_workspace_state(workspace) == CORDON_WORKSPACE_CLOSED;
}

/* Returns: the workspace in which @steps are pending. */
static char *make_pending(const Run *run, const char *project, const CordonWrites *steps,
                          GError **error)
{
    const CordonWorkspace *home = run->workspace;
    g_autoptr(CordonWorkspace) beside = NULL;
    cordon_autofd int lock = -1;

    /* The guest has them still, and with its base put back the next collection finds them. */
    if (home != NULL && home->lasting && cordon_workspace_has(home, CORDON_MARK_USED))
        return cordon_workspace_mark(home, CORDON_MARK_COLLECTED, FALSE, error) &&
                       cordon_workspace_mark(home, CORDON_MARK_SHOWN, FALSE, error)
                   ? g_strdup(home->name)
                   : NULL;
    if (home == NULL || !has_room(home, steps) || (lock = cordon_workspace_lock(home, NULL)) < 0)
        home = beside = cordon_workspace_create_beside(run->facts, &lock, error);
    return home != NULL && store_in(home->name, project, steps, error) ? g_strdup(home->name)
                                                                       : NULL;
}

static void tell_tangled(const CordonFold *fold)
{
    g_autoptr(GPtrArray) paths = cordon_path_keys(fold->tangled);
    g_autoptr(GString) names = g_string_new(NULL);

    for (guint i = 0; i < MIN(paths->len, TANGLED_NAMED); i++) {
        g_autofree char *shown = cordon_text_escape(paths->pdata[i]);

        g_string_append_printf(names, "%s%s", i > 0 ? ", " : "", shown);
    }
    if (paths->len > TANGLED_NAMED)
        g_string_append_printf(names, " and %u more", paths->len - TANGLED_NAMED);
    if (paths->len > 0)
        cordon_tell("The guest's edits stay where you have edited them or next to them: %s",
                    names->str);
}

static gboolean take_back(const Run *run, const Place *place, const char *project,
                          const char *folder, CordonUndone *undone, GError **error)
{
    g_auto(CordonFold) written = { 0 }, fold = { 0 };
    g_autofree char *pending_in = NULL;
    cordon_autofd int root = cordon_worktree_open(project, error);

    if (root < 0 || !cordon_fold_load(&written, folder, error) ||
        !cordon_fold_begin(&fold, place, &written, error) ||
        !catch_up(&fold, written.steps, root, error) || !check_room(fold.steps, root, error) ||
        !plan_bases(&fold, run, error) || !end_run(run, error) ||
        !cordon_fold_commit(&fold, folder, error) ||
        (fold.steps->steps->len > 0 &&
         (pending_in = make_pending(run, project, fold.steps, error)) == NULL) ||
        !cordon_journal_reopen(place, folder, error) ||
        !cordon_journal_roll_back(place, undone, error))
        return FALSE;
    cordon_undone_note_pending(undone, g_steal_pointer(&pending_in));
    tell_tangled(&fold);
    return TRUE;
}

/* Takes back the last journal of the run. Sets @more if there are others. */
static gboolean undo_last(const Run *run, const char *project, gboolean *more, CordonUndone *undone,
                          GError **error)
{
    {
        g_auto(Place) place = { 0 };
        g_autoptr(GPtrArray) folders =
            cordon_journal_enter(&place, project, error) && cordon_fold_last(&place, error)
                ? cordon_journal_list(place.key, error)
                : NULL;

        if (folders == NULL)
            return FALSE;

        guint first = cordon_journals_go_back(folders, 1);
        *more = first + 1 < folders->len;
        if (first == folders->len || !cordon_journal_is_live(folders->pdata[first]))
            return TRUE;

        const char *last = folders->pdata[folders->len - 1];
        if (cordon_journal_is_live(last))
            return take_back(run, &place, project, last, undone, error);
        if (!cordon_journal_check_undo(last, project, error) || !end_run(run, error))
            return FALSE;
    }
    return cordon_undo(project, undone, error);
}

static CordonWorkspace *find_last_applied(const char *project)
{
    g_autofree char *key = cordon_journal_key(project);
    g_autoptr(GPtrArray) folders = cordon_journal_list(key, NULL);
    g_autoptr(json_t) facts = folders != NULL && folders->len > 0
                                  ? cordon_journal_load(folders->pdata[folders->len - 1], NULL)
                                  : NULL;

    return facts != NULL ? cordon_workspace_load(cordon_json_string(facts, "name"), NULL) : NULL;
}

/* A sync between the files going back and the base would take the work from the guest as well. */
static gboolean undo_between_syncs(const char *project, CordonUndone *undone, GError **error)
{
    g_autoptr(CordonWorkspace) workspace = find_last_applied(project);
    cordon_autofd int syncing = -1;

    if (workspace != NULL && cordon_workspace_state(workspace) == CORDON_WORKSPACE_RUNNING) {
        g_autofree char *lock = cordon_workspace_path(workspace, "collect.lock");

        if ((syncing = cordon_lock(lock, LOCK_SH, error)) < 0)
            return FALSE;
    }
    return cordon_undo(project, undone, error);
}

gboolean cordon_undo_run(const char *project, CordonUndone *undone, GError **error)
{
    g_auto(Run) run = { .collecting = -1 };

    if (!find_run(&run, project, error))
        return FALSE;
    if (run.facts == NULL)
        return undo_between_syncs(project, undone, error);
    if (!pause_run(&run, error))
        return FALSE;
    undone->name = g_strdup(cordon_json_string(run.facts, "name"));
    for (gboolean more = TRUE, begun = FALSE; more; begun = TRUE) {
        if (!undo_last(&run, project, &more, undone, error)) {
            if (begun)
                g_prefix_error(error, "only the end of the run was taken back; of the rest, ");
            return FALSE;
        }
    }
    return TRUE;
}
