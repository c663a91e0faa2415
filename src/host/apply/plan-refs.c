#include "apply/plan-refs.h"

#include "apply/import.h"
#include "base/path.h"
#include "changes/refs.h"
#include "discover/project.h"
#include "review/commits.h"

static gboolean has_ready_tip(const CordonApplyPlan *plan, const CordonCommits *commits)
{
    for (guint i = 0; i < commits->tips->len; i++) {
        if (!g_hash_table_contains(plan->waiting, commits->tips->pdata[i]))
            return TRUE;
    }
    return FALSE;
}

typedef struct {
    const CordonChanges *changes;
    const char *home;
} Asked;

static gboolean is_ancestor(const char *ancestor, const char *commit, gpointer data)
{
    const Asked *asked = data;

    return cordon_review_is_ancestor(asked->changes, asked->home, ancestor, commit);
}

static char *take_name(const CordonApplyPlan *plan, CordonRefs *refs, const char *home,
                       const CordonTip *tip, char **before)
{
    Asked asked = { plan->changes, home };

    return cordon_refs_place(refs, tip->ref, tip->object, is_ancestor, &asked, before);
}

/* Notes the ref that @tip gets in @owner (nullable), the tip of the set whose commits it brings. */
static void place(CordonApplyPlan *plan, CordonRefs *refs, const char *home, const CordonTip *tip,
                  CordonTip *owner)
{
    g_autofree char *before = NULL;
    g_autofree char *ref = take_name(plan, refs, home, tip, &before);
    CordonPlaced placed = { tip->kind, (char *)home, (char *)cordon_ref_shorten(ref) };

    if (owner != NULL) {
        g_free(owner->placed);
        owner->placed = g_strdup(ref);
    }
    if (g_strcmp0(before, tip->object) != 0)
        cordon_journal_add_ref(plan->journal, home, ref, before, tip->object);
    if (*home == '\0' && cordon_ref_is_branch(ref)) {
        plan->result->can_merge |=
            tip->is_head && plan->merging == NULL && !plan->options->branch_only;
        g_ptr_array_insert(plan->result->branches, tip->is_head ? 0 : -1, g_strdup(placed.name));
        return;
    }
    placed.home = g_strdup(placed.home);
    placed.name = g_strdup(placed.name);
    g_ptr_array_add(plan->result->refs, g_memdup2(&placed, sizeof placed));
}

static gboolean plan_leftovers(CordonApplyPlan *plan, const CordonRepository *repository,
                               CordonRefs *refs, GError **error)
{
    CordonChanges *changes = plan->changes;
    g_autofree char *ref = g_strconcat("refs/heads/cordon/", changes->name, NULL);
    char *commit =
        cordon_import_leftovers(repository, changes, plan->files, plan->result->user_edits, error);

    if (commit == NULL)
        return FALSE;
    g_free(changes->leftovers);
    changes->leftovers = commit;
    place(plan, refs, "", &(CordonTip){ .ref = ref, .object = commit, .is_head = TRUE },
          cordon_changes_find_head(changes));
    return TRUE;
}

/* Plans all that goes into the repository at @home. */
static gboolean plan_repository(CordonApplyPlan *plan, const char *home, gboolean with_commits,
                                GError **error)
{
    const CordonChanges *changes = plan->changes;
    gboolean with_leftovers = plan->options->branch_only && *home == '\0';
    g_autoptr(CordonRepository) repository =
        cordon_refs_open_repository(cordon_project_open, changes->project, home, NULL, error);
    g_autoptr(CordonRefs) refs = repository != NULL ? cordon_refs_read(repository, error) : NULL;

    for (guint i = 0; refs != NULL && with_commits && i < changes->repositories->len; i++) {
        const CordonCommits *commits = changes->repositories->pdata[i];

        if (!has_ready_tip(plan, commits) || strcmp(cordon_commits_home(commits), home) != 0)
            continue;
        if (!cordon_import_commits(repository, changes, commits, error))
            return FALSE;
        for (guint n = 0; n < commits->tips->len; n++) {
            CordonTip *tip = commits->tips->pdata[n];
            gboolean waits = g_hash_table_contains(plan->waiting, tip);
            gboolean has_own_ref = i > 0 || !tip->is_head || !with_leftovers;

            /* A tip that waits keeps the name that `diff` showed, so that no other gets it. */
            if (has_own_ref && waits)
                g_free(take_name(plan, refs, home, tip, NULL));
            else if (has_own_ref)
                place(plan, refs, home, tip, tip);
            tip->applied |= !waits;
        }
    }
    return refs != NULL && (!with_leftovers || plan_leftovers(plan, repository, refs, error));
}

gboolean cordon_plan_refs(CordonApplyPlan *plan, gboolean with_commits, GError **error)
{
    const GPtrArray *repositories = plan->changes->repositories;
    g_autoptr(GHashTable) homes = cordon_change_path_table(NULL);

    if (plan->options->branch_only)
        g_hash_table_add(homes, g_strdup(""));
    for (guint i = 0; with_commits && i < repositories->len; i++) {
        if (has_ready_tip(plan, repositories->pdata[i]))
            g_hash_table_add(homes, g_strdup(cordon_commits_home(repositories->pdata[i])));
    }

    g_autoptr(GPtrArray) sorted = cordon_path_keys(homes);
    for (guint i = 0; i < sorted->len; i++) {
        if (!plan_repository(plan, sorted->pdata[i], with_commits, error))
            return FALSE;
    }
    return TRUE;
}
