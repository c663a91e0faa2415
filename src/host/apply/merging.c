#include "apply/merging.h"

#include "apply/branch-name.h"
#include "apply/import.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/refs.h"
#include "discover/project.h"
#include "git/index.h"
#include "review/commits.h"
#include "review/judge.h"
#include "review/lend.h"
#include "review/stored.h"

struct CordonMerging {
    const CordonChanges *changes;
    CordonChanges *earlier; /* (nullable) an applied set, which the tip belongs to */
    const CordonTip *tip;
    CordonRepository *repository;
    CordonHead head;
    GHashTable *index;
    CordonBranches *branches;
    char *wanted; /* (nullable) the branch to switch to */
    char *message;
    CordonSetJob *job;
    CordonLanding *landing;
};

void cordon_landed_free(CordonLanded *landed)
{
    g_free(landed->branch);
    g_free(landed->previous);
    g_free(landed->commit);
    g_free(landed->guest_branch);
    g_free(landed->replacement);
    g_free(landed);
}

void cordon_merging_free(CordonMerging *merging)
{
    g_clear_pointer(&merging->earlier, cordon_changes_free);
    g_clear_pointer(&merging->repository, cordon_repository_free);
    cordon_head_clear(&merging->head);
    g_clear_pointer(&merging->index, g_hash_table_unref);
    g_clear_pointer(&merging->branches, cordon_branches_free);
    g_free(merging->wanted);
    g_free(merging->message);
    g_clear_pointer(&merging->job, cordon_set_job_free);
    g_clear_pointer(&merging->landing, cordon_landing_free);
    g_free(merging);
}

/* Whatever fails here stops the merge too, which then says why. */
char *cordon_merging_find_switch(const CordonChanges *changes, const CordonTip *tip)
{
    g_autoptr(CordonRepository) repository =
        cordon_refs_open_repository(cordon_project_open, changes->project, "", NULL, NULL);
    g_autoptr(CordonBranches) branches =
        repository != NULL ? cordon_branches_read(repository, NULL) : NULL;
    CordonHead head = { 0 };
    char *wanted = branches != NULL && cordon_head_read(repository, &head, NULL)
                       ? cordon_branches_want(branches, changes, tip, &head)
                       : NULL;

    cordon_head_clear(&head);
    return wanted;
}

/* Once a plain apply has taken the commits, a later set of the same guest does not have them. */
static void find_tip(CordonMerging *merging)
{
    const CordonChanges *changes = merging->changes;

    merging->tip = cordon_changes_find_head(changes);
    if (merging->tip != NULL || !changes->has_history)
        return;

    CordonChanges *earlier = merging->earlier = cordon_changes_load_applied(changes->name, NULL);
    if (earlier != NULL && earlier->leftovers == NULL &&
        g_str_equal(earlier->project, changes->project) &&
        g_strcmp0(earlier->start_commit, changes->start_commit) == 0)
        merging->tip = cordon_changes_find_head(earlier);
}

static gboolean check_resolved(GHashTable *index, GError **error)
{
    GHashTableIter iter;
    gpointer path, text;

    g_hash_table_iter_init(&iter, index);
    while (g_hash_table_iter_next(&iter, &path, &text)) {
        g_autofree char *shown = cordon_index_is_unmerged(text) ? cordon_text_escape(path) : NULL;

        if (shown != NULL)
            return cordon_fail_as(error, CORDON_ERROR_BUSY,
                                  "%s has a conflict from before; resolve it and `git add` it",
                                  shown);
    }
    return TRUE;
}

static gboolean look_at_repository(CordonMerging *merging, GError **error)
{
    CordonRepository *repository = merging->repository = cordon_refs_open_repository(
        cordon_project_open, merging->changes->project, "", NULL, error);

    return repository != NULL && cordon_head_read(repository, &merging->head, error) &&
           cordon_head_check_idle(repository, &merging->head, error) &&
           (merging->index = cordon_index_read(repository, error)) != NULL &&
           check_resolved(merging->index, error) &&
           (merging->branches = cordon_branches_read(repository, error)) != NULL;
}

static gboolean run_job(CordonMerging *merging, GError **error)
{
    const CordonChanges *changes = merging->changes;
    const CordonTip *tip = merging->tip;

    merging->job = cordon_set_job_new_in_project(
        "merge-commits", changes,
        json_pack("{ss ss? ss? so sb sb sb ss?}", "commit", tip->commit, "head",
                  merging->head.commit, "start", tip->since, "message",
                  cordon_json_from_bytes(merging->message), "import", merging->earlier == NULL,
                  "switches", merging->wanted != NULL, "had_start", tip->had_since, "began",
                  changes->start_commit),
        error);
    if (merging->job == NULL)
        return FALSE;
    cordon_lend_identity(merging->job->job, merging->repository);

    g_autoptr(GBytes) output = cordon_set_job_run(merging->job, G_MAXUINT64, error);
    return output != NULL && (merging->landing = cordon_landing_read(output, error)) != NULL;
}

static gboolean check_possible(const CordonMerging *merging, GError **error)
{
    const CordonChanges *changes = merging->changes;

    if (changes->leftovers != NULL)
        return cordon_fail(error,
                           "`apply --branch` has committed the changes of %s; take that branch "
                           "with `git merge`, or run `cordon undo` first",
                           changes->name);
    if (!changes->has_history && changes->n_patches > 0)
        return cordon_fail(error,
                           "the commits of %s share no history with this project, so they are "
                           "patches; use `cordon diff --commits %s | git am`, or apply without "
                           "--merge",
                           changes->name, changes->name);
    return TRUE;
}

gboolean cordon_merging_begin(const CordonChanges *changes, CordonMerging **out, GError **error)
{
    g_autoptr(CordonMerging) merging = g_new0(CordonMerging, 1);

    merging->changes = changes;
    find_tip(merging);
    if (!check_possible(merging, error))
        return FALSE;
    if (merging->tip == NULL)
        return TRUE;
    if (!look_at_repository(merging, error))
        return FALSE;
    merging->wanted =
        cordon_branches_want(merging->branches, changes, merging->tip, &merging->head);
    merging->message = g_strdup_printf("Merge branch '%s'", cordon_ref_shorten(merging->tip->ref));
    if (!run_job(merging, error))
        return FALSE;
    *out = g_steal_pointer(&merging);
    return TRUE;
}

const CordonLanding *cordon_merging_landing(const CordonMerging *merging)
{
    return merging->landing;
}

GPtrArray *cordon_merging_list_paths(const CordonMerging *merging)
{
    const CordonLanding *landing = merging->landing;
    g_autoptr(GHashTable) paths = g_hash_table_new(cordon_hash_string, g_str_equal);
    GHashTableIter iter;
    gpointer path;

    g_hash_table_iter_init(&iter, landing->entries);
    while (g_hash_table_iter_next(&iter, &path, NULL))
        g_hash_table_add(paths, path);
    for (guint i = 0; i < landing->rerouted->len; i++)
        g_hash_table_add(paths, ((CordonRerouted *)landing->rerouted->pdata[i])->path);
    return cordon_path_keys(paths);
}

static gboolean add_rerouted(CordonChanges *set, const CordonRerouted *file, GError **error)
{
    const CordonContent *old = &file->version[CORDON_IN_HEAD];
    const CordonContent *new = &file->version[CORDON_IN_MERGE];

    if (cordon_content_equal(old, new))
        return TRUE;

    CordonChange *change = cordon_changes_add(set, file->path);
    return cordon_changes_write(set, change, CORDON_OLD, old->mode, old->bytes, error) &&
           cordon_changes_write(set, change, CORDON_NEW, new->mode, new->bytes, error);
}

/*
 * The job could name any path. One that is held by name must have been judged, in @rerouted or in
 * the commits, whose holds the caller has seen to.
 */
static gboolean find_unjudged(const CordonMerging *merging, const CordonChanges *rerouted,
                              const CordonApproval *approval, GPtrArray *lacking, GError **error)
{
    const CordonChanges *changes = merging->earlier != NULL ? merging->earlier : merging->changes;
    g_autoptr(GPtrArray) paths = cordon_merging_list_paths(merging);
    g_autoptr(GPtrArray) held = cordon_judge_names(changes->project, paths, error);

    /* A stored set does not say what was approved in advance. */
    if (held == NULL ||
        (held->len > 0 && merging->earlier != NULL && !cordon_judge(merging->earlier, error)))
        return FALSE;
    for (guint i = 0; i < held->len; i++) {
        const char *path = held->pdata[i];

        if (cordon_changes_find(rerouted, path) == NULL &&
            !g_hash_table_contains(changes->held_in_commits, path) &&
            !g_hash_table_contains(changes->approved, path) &&
            !cordon_approval_covers(approval, path))
            g_ptr_array_add(lacking, g_strdup(path));
    }
    return TRUE;
}

/* Git follows a rename of the user's, so a harmless edit can end up in a file that runs. */
gboolean cordon_merging_find_held(const CordonMerging *merging, const CordonApproval *approval,
                                  GPtrArray *lacking, GError **error)
{
    const CordonChanges *changes = merging->changes;
    const GPtrArray *files = merging->landing->rerouted;

    g_autoptr(CordonScratch) scratch = cordon_scratch_new(error);
    g_autoptr(CordonChanges) set =
        scratch != NULL
            ? cordon_changes_new(changes->name, scratch->folder, changes->project, error)
            : NULL;

    for (guint i = 0; set != NULL && i < files->len; i++) {
        const CordonRerouted *file = files->pdata[i];
        gboolean approved =
            file->committed && g_hash_table_contains(changes->held_in_commits, file->path);

        if (!approved && !add_rerouted(set, file, error))
            return FALSE;
    }
    if (set == NULL || (set->files->len > 0 && !cordon_judge(set, error)))
        return FALSE;
    for (guint i = 0; i < set->files->len; i++) {
        const CordonChange *change = set->files->pdata[i];

        if (change->held != NULL && !cordon_approval_covers(approval, change->path))
            g_ptr_array_add(lacking, g_strdup(change->path));
    }
    return find_unjudged(merging, set, approval, lacking, error);
}

static char *shorten(const char *branch)
{
    return branch != NULL ? g_strdup(cordon_ref_shorten(branch)) : NULL;
}

static void note_rewrite(const CordonMerging *merging, CordonLanded *landed)
{
    const CordonTip *tip = merging->tip;
    const char *head = merging->head.commit;

    landed->has_both = landed->result == CORDON_LANDING_MERGE_COMMIT && tip->had_since &&
                       tip->since != NULL &&
                       !cordon_review_is_ancestor(merging->changes, "", tip->since, tip->commit) &&
                       cordon_review_is_ancestor(merging->changes, "", tip->since, head);
    if (landed->has_both && g_str_equal(head, tip->since))
        landed->replacement = g_strdup(tip->commit);
}

CordonLanded *cordon_merging_finish(const CordonMerging *merging, CordonJournal *journal,
                                    GError **error)
{
    const CordonLanding *landing = merging->landing;
    const CordonHead *head = &merging->head;
    gboolean moves = landing->result != CORDON_LANDING_UP_TO_DATE;
    gboolean switches = moves && merging->wanted != NULL;
    const char *before = head->commit;

    if (moves && !cordon_import_packs(merging->repository, merging->job, error))
        return NULL;

    g_autofree char *branch = switches
                                  ? cordon_branches_place(merging->branches, merging->changes,
                                                          merging->wanted, landing->commit, &before)
                                  : g_strdup(head->branch);
    const CordonHeadMove move = {
        .branch = { head->branch, branch },
        .commit = { before, landing->commit },
        .left = head->commit,
        .entries = { merging->index, landing->entries },
        .unmerged = landing->result == CORDON_LANDING_CONFLICTS ? merging->tip->commit : NULL,
        .message = merging->message,
    };
    CordonLanded landed = { landing->result,
                            shorten(branch),
                            shorten(head->branch),
                            g_strdup(landing->commit),
                            switches ? g_strdup(merging->tip->guest_name) : NULL,
                            switches && cordon_branches_lack(merging->branches, branch) };

    note_rewrite(merging, &landed);
    if (moves)
        cordon_journal_add_head(journal, &move);
    return g_memdup2(&landed, sizeof landed);
}
