/* Decides what an apply is to do. The journal then does it, or nothing at all is done. */
#include "apply/apply.h"

#include "apply/import.h"
#include "apply/plan-files.h"
#include "apply/plan-refs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "git/index.h"
#include "os/os.h"
#include "review/judge.h"
#include "review/standing.h"
#include "review/stored.h"

#include <sys/stat.h>

/*
 * Commits land whole, and may change a path that the set does not have. Naming a path to both
 * --approve and --skip is asking for just that.
 */
static gboolean skips_committed(const CordonApplyPlan *plan)
{
    const char *const *approve = plan->options->approve;
    g_autoptr(GPtrArray) landing = cordon_merging_list_paths(plan->merging);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) staying = g_hash_table_new(cordon_hash_string, g_str_equal);
    GPtrArray *skipped = plan->result->skipped;

    for (guint i = 0; i < skipped->len; i++)
        g_hash_table_add(staying, skipped->pdata[i]);
    for (guint i = 0; i < landing->len; i++) {
        const char *path = landing->pdata[i];

        if ((g_hash_table_contains(staying, path) || cordon_approval_skips(plan->approval, path)) &&
            (approve == NULL || !g_strv_contains(approve, path)))
            cordon_applied_list(paths, path);
    }
    if (paths->len == 0)
        return FALSE;
    plan->result->skipped = g_steal_pointer(&paths);
    g_ptr_array_unref(skipped);
    return TRUE;
}

static void take_landing(CordonApplyPlan *plan, const CordonLanding *landing)
{
    CordonApplied *result = plan->result;
    g_autoptr(GPtrArray) paths = cordon_path_keys(landing->entries);

    for (guint i = 0; i < paths->len; i++) {
        if (!cordon_index_is_unmerged(cordon_index_at(landing->entries, paths->pdata[i])))
            continue;
        cordon_applied_list(plan->options->markers ? result->marked : result->conflicts,
                            paths->pdata[i]);
        result->markable = !plan->options->markers;
    }
    /* Without markers, the commits' own conflicts are all there is to say. */
    for (guint i = 0; i < landing->staged->len &&
                      (plan->options->markers || landing->result != CORDON_LANDING_CONFLICTS);
         i++) {
        cordon_applied_list(result->staged, landing->staged->pdata[i]);
        cordon_applied_list(result->conflicts, landing->staged->pdata[i]);
    }
    for (guint i = 0; i < landing->rerouted->len; i++) {
        CordonRerouted *file = landing->rerouted->pdata[i];

        g_hash_table_insert(plan->rerouted, file->path, file);
        if (file->version[CORDON_IN_HEAD].mode != 0 && file->version[CORDON_IN_MERGE].mode == 0)
            g_hash_table_add(plan->vanishing, file->path);
    }
}

static gboolean begin_merge(CordonApplyPlan *plan, GError **error)
{
    const CordonTip *tip = cordon_changes_find_head(plan->changes);
    CordonApplied *result = plan->result;
    g_autoptr(GPtrArray) lacking = g_ptr_array_new_with_free_func(g_free);

    result->refused = tip != NULL && !tip->applied && g_hash_table_contains(plan->waiting, tip);
    if (result->refused)
        return TRUE;
    if (!cordon_merging_begin(plan->changes, &plan->merging, error))
        return FALSE;
    if (plan->merging == NULL)
        return TRUE;
    if (!cordon_merging_find_held(plan->merging, plan->approval, lacking, error))
        return FALSE;

    result->refused = lacking->len > 0 || skips_committed(plan);
    if (!result->refused) {
        take_landing(plan, cordon_merging_landing(plan->merging));
        return TRUE;
    }
    g_ptr_array_set_size(result->awaited, 0);
    for (guint i = 0; i < lacking->len; i++) {
        cordon_applied_list(result->awaited, lacking->pdata[i]);
        cordon_applied_list(result->held, lacking->pdata[i]);
    }
    return TRUE;
}

/* The commits, the index and the work tree may each have named a path. */
static void tidy(GPtrArray *paths)
{
    g_ptr_array_sort(paths, cordon_path_compare);
    for (guint i = paths->len; i-- > 1;) {
        if (g_str_equal(paths->pdata[i], paths->pdata[i - 1]))
            g_ptr_array_remove_index(paths, i);
    }
}

/* Lists the held files that only the commits have. Returns: whether any pending tip may go. */
static gboolean choose_tips(const CordonApplyPlan *plan)
{
    const GPtrArray *awaited = plan->result->awaited;
    gboolean any = FALSE;

    for (guint i = 0; i < awaited->len; i++) {
        const CordonChange *change = cordon_changes_find(plan->changes, awaited->pdata[i]);

        if (change == NULL || change->held == NULL)
            cordon_applied_list(plan->result->held, awaited->pdata[i]);
    }
    for (guint i = 0; i < plan->changes->repositories->len; i++) {
        const GPtrArray *tips = ((CordonCommits *)plan->changes->repositories->pdata[i])->tips;

        for (guint n = 0; n < tips->len; n++)
            any |= !((CordonTip *)tips->pdata[n])->applied &&
                   !g_hash_table_contains(plan->waiting, tips->pdata[n]);
    }
    return any;
}

static gboolean commit(CordonApplyPlan *plan, gboolean with_commits, GError **error)
{
    CordonChanges *changes = plan->changes;
    CordonApplied *result = plan->result;

    if (!cordon_plan_refs(plan, with_commits, error) ||
        (plan->merging != NULL &&
         (result->landed = cordon_merging_finish(plan->merging, plan->journal, error)) == NULL))
        return FALSE;
    for (guint i = 0; i < plan->files->len; i++) {
        CordonChange *change = plan->files->pdata[i];

        change->applied = TRUE;
        cordon_applied_list(result->applied, change->path);
    }
    tidy(result->applied);
    if (!plan->options->commits_only) {
        result->patches = cordon_changes_totals(changes, TRUE).patches;
        changes->patches_applied = TRUE;
    }

    /* There would be nothing for `cordon undo` to take back. */
    if (plan->files->len == 0 && !with_commits && result->patches == 0 &&
        (result->landed == NULL || result->landed->result == CORDON_LANDING_UP_TO_DATE))
        return TRUE;
    return cordon_journal_commit(plan->journal, changes, error);
}

/* Stashes and staged content come and go as the guest works. A submodule needs all its tips. */
static void leave_passing_tips(const CordonApplyPlan *plan)
{
    for (guint i = 0; i < plan->changes->repositories->len; i++) {
        const CordonCommits *commits = plan->changes->repositories->pdata[i];

        for (guint n = 0; *cordon_commits_home(commits) == '\0' && n < commits->tips->len; n++) {
            CordonTip *tip = commits->tips->pdata[n];

            if (commits->is_new || (tip->kind != CORDON_TIP_BRANCH && tip->kind != CORDON_TIP_TAG))
                g_hash_table_add(plan->waiting, tip);
        }
    }
}

static gboolean carry_out(CordonApplyPlan *plan, GError **error)
{
    CordonChanges *changes = plan->changes;
    CordonApplied *result = plan->result;
    gboolean branch_only = plan->options->branch_only;

    cordon_plan_choose_files(plan);
    CordonTotals totals = cordon_changes_totals(changes, TRUE);
    gboolean has_commits = totals.tips > 0;
    g_autoptr(GHashTable) waiting =
        has_commits
            ? cordon_approval_find_waiting(changes, plan->approval, plan->result->awaited, error)
            : g_hash_table_new(NULL, NULL);
    if (waiting == NULL)
        return FALSE;
    plan->waiting = waiting;
    if (plan->options->commits_only) {
        leave_passing_tips(plan);
        cordon_journal_set_series(plan->journal, plan->options->series);
    }

    gboolean with_commits = choose_tips(plan) && !plan->options->no_commits;

    /* Leftovers go on top of the commits, so they wait for them. */
    if (branch_only && (has_commits ? !with_commits : plan->files->len == 0 && totals.patches == 0))
        return TRUE;
    if (plan->options->merge && !begin_merge(plan, error))
        return FALSE;
    if (result->refused)
        return TRUE;
    if (!branch_only && !cordon_plan_files(plan, error))
        return FALSE;
    tidy(result->conflicts);
    tidy(result->twins);
    tidy(result->marked);
    if (result->conflicts->len == 0)
        return commit(plan, with_commits, error);
    g_ptr_array_set_size(result->applied, 0);
    g_ptr_array_set_size(result->merged, 0);
    g_ptr_array_set_size(result->marked, 0);
    return TRUE;
}

CordonApplied *cordon_apply(CordonChanges *changes, const CordonApplyOptions *options,
                            GError **error)
{
    cordon_autofd int lock = cordon_changes_lock(changes->name, error);
    g_autoptr(CordonJournal) journal = lock >= 0 ? cordon_journal_begin(changes, error) : NULL;
    cordon_autofd int root = journal != NULL ? cordon_worktree_open(changes->project, error) : -1;

    /* The host may have gained a hook since, or the other half of a bare repository. */
    if (root < 0 || !cordon_judge(changes, error))
        return NULL;

    g_autoptr(GHashTable) filtered = NULL;
    if (options->branch_only && (filtered = cordon_import_find_filtered(changes, error)) == NULL)
        return NULL;

    g_autoptr(CordonApplied) result = cordon_applied_new();
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_autoptr(GHashTable) vanishing = g_hash_table_new(cordon_hash_string, g_str_equal);
    g_autoptr(GHashTable) rerouted = g_hash_table_new(cordon_hash_string, g_str_equal);
    g_auto(CordonApproval) approval = cordon_approval_new(options);
    CordonApplyPlan plan = { changes,
                             options,
                             &approval,
                             result,
                             journal,
                             root,
                             cordon_os_umask(),
                             files,
                             vanishing,
                             .filtered = filtered,
                             .rerouted = rerouted };
    gboolean ok = carry_out(&plan, error);

    g_clear_pointer(&plan.merging, cordon_merging_free);
    g_clear_pointer(&plan.respelled, g_hash_table_unref);
    if (ok)
        cordon_standing_tell(
            changes, result->applied,
            (result->landed != NULL && result->landed->result != CORDON_LANDING_UP_TO_DATE) ||
                result->branches->len + result->refs->len > 0,
            result->approved);
    return ok ? g_steal_pointer(&result) : NULL;
}
