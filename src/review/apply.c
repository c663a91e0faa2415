/* Decides what an apply is to do. The journal then does it, or nothing at all is done. */
#include "review/apply.h"

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "review/branch.h"
#include "review/held.h"
#include "review/journal.h"
#include "review/merge.h"

#include <sys/stat.h>

typedef struct {
    CordonChanges *changes;
    const CordonApplyOptions *options;
    CordonApplied *result;
    CordonJournal *journal;
    int root;
    mode_t umask;
    GPtrArray *files;      /* the CordonChange to be applied */
    GHashTable *vanishing; /* the paths of those that are deletions */
} Plan;

static CordonApplied *applied_new(void)
{
    CordonApplied *applied = g_new(CordonApplied, 1);
    GPtrArray **lists[] = { &applied->applied,  &applied->merged,    &applied->marked,
                            &applied->held,     &applied->skipped,   &applied->conflicts,
                            &applied->branches, &applied->user_edits };

    for (guint i = 0; i < G_N_ELEMENTS(lists); i++)
        *lists[i] = g_ptr_array_new_with_free_func(g_free);
    return applied;
}

void cordon_applied_free(CordonApplied *applied)
{
    GPtrArray *lists[] = { applied->applied,  applied->merged,    applied->marked,
                           applied->held,     applied->skipped,   applied->conflicts,
                           applied->branches, applied->user_edits };

    for (guint i = 0; i < G_N_ELEMENTS(lists); i++)
        g_ptr_array_unref(lists[i]);
    g_free(applied);
}

static void list(GPtrArray *paths, const char *path)
{
    g_ptr_array_add(paths, g_strdup(path));
}

static gboolean is_approved(const CordonApplyOptions *options, const char *path)
{
    if (options->chosen != NULL)
        return g_hash_table_contains(options->chosen, path);
    return cordon_change_path_matches(path, options->approve) &&
           !cordon_change_path_matches(path, options->skip);
}

/* Returns: the list that @change belongs on if it is to stay pending, else NULL. */
static GPtrArray *why_not(const Plan *plan, const CordonChange *change)
{
    const CordonApplyOptions *options = plan->options;

    if (cordon_change_path_matches(change->path, options->skip) ||
        (options->branch_only && change->is_output))
        return plan->result->skipped;
    if (is_approved(options, change->path))
        return NULL;
    if (change->held != NULL)
        return plan->result->held;
    return options->chosen != NULL ? plan->result->skipped : NULL;
}

/* A file that replaces a folder, or the reverse, must wait for the deletions that make room. */
static gboolean is_blocked(const CordonChange *change, GHashTable *staying,
                           GHashTable *their_folders)
{
    g_autofree char *above = g_strdup(change->path);

    if (change->mode[CORDON_NEW] == 0)
        return FALSE;
    while (cordon_change_path_ascend(above)) {
        if (g_hash_table_contains(staying, above))
            return TRUE;
    }
    return g_hash_table_contains(their_folders, change->path);
}

static void choose_files(Plan *plan)
{
    const GPtrArray *files = plan->changes->files;
    g_autoptr(GHashTable) staying = g_hash_table_new(cordon_hash_string, g_str_equal);
    g_autoptr(GHashTable) their_folders = cordon_change_path_table(NULL);

    for (guint i = 0; i < files->len; i++) {
        const CordonChange *change = files->pdata[i];
        g_autofree char *above = g_strdup(change->path);

        if (change->applied || change->mode[CORDON_NEW] != 0 || why_not(plan, change) == NULL)
            continue;
        g_hash_table_add(staying, change->path);
        while (cordon_change_path_ascend(above))
            g_hash_table_add(their_folders, g_strdup(above));
    }
    for (guint i = 0; i < files->len; i++) {
        CordonChange *change = files->pdata[i];
        GPtrArray *pending = why_not(plan, change);

        if (change->applied)
            continue;
        if (pending != NULL || is_blocked(change, staying, their_folders)) {
            list(pending != NULL ? pending : plan->result->skipped, change->path);
            continue;
        }
        g_ptr_array_add(plan->files, change);
        if (change->mode[CORDON_NEW] == 0)
            g_hash_table_add(plan->vanishing, change->path);
    }
}

/* An existing file keeps its permissions, but for the execute bits. No special bit survives. */
static guint32 mode_on_host(const Plan *plan, guint32 host, guint32 wanted)
{
    if (!S_ISREG(wanted))
        return wanted;
    if (!S_ISREG(host))
        return S_IFREG | ((wanted == CORDON_MODE_PROGRAM ? 0777 : 0666) & ~plan->umask);
    if (cordon_mode_simplify(host) == wanted)
        return S_IFREG | (host & 0777);
    return S_IFREG | (host & 0666) | (wanted == CORDON_MODE_PROGRAM ? (host & 0444) >> 2 : 0);
}

/* Both sides changed the file. Turns @after into their merge, or lists a conflict. */
static gboolean merge(Plan *plan, const char *path, const CordonContent *old,
                      const CordonContent *host, CordonContent *after, GError **error)
{
    CordonMerge outcome = CORDON_MERGE_IMPOSSIBLE;
    g_autoptr(GBytes) merged = NULL;

    if (S_ISREG(host->mode) && S_ISREG(after->mode) && !S_ISLNK(old->mode)) {
        if (g_bytes_equal(host->bytes, after->bytes) || g_bytes_equal(old->bytes, host->bytes))
            merged = g_bytes_ref(after->bytes);
        else if (g_bytes_equal(old->bytes, after->bytes))
            merged = g_bytes_ref(host->bytes);
        if (merged != NULL)
            outcome = CORDON_MERGE_CLEAN;
        else if (!cordon_merge(old->bytes, host->bytes, after->bytes, &outcome, &merged, error))
            return FALSE;
    }
    if (outcome == CORDON_MERGE_IMPOSSIBLE ||
        (outcome == CORDON_MERGE_MARKED && !plan->options->markers)) {
        list(plan->result->conflicts, path);
        return TRUE;
    }
    list(outcome == CORDON_MERGE_CLEAN ? plan->result->merged : plan->result->marked, path);
    if (after->mode == old->mode)
        after->mode = cordon_mode_simplify(host->mode);
    g_bytes_unref(after->bytes);
    after->bytes = g_steal_pointer(&merged);
    return TRUE;
}

static gboolean read_side(const Plan *plan, const CordonChange *change, CordonSide side,
                          CordonContent *content, GError **error)
{
    *content = (CordonContent){ change->mode[side],
                                cordon_changes_read(plan->changes, change, side, error) };
    return content->bytes != NULL;
}

static gboolean plan_file(Plan *plan, const CordonChange *change, GError **error)
{
    g_auto(CordonContent) old = { 0 };
    g_auto(CordonContent) host = { 0 };
    g_auto(CordonContent) after = { 0 };

    if (!read_side(plan, change, CORDON_OLD, &old, error) ||
        !read_side(plan, change, CORDON_NEW, &after, error) ||
        !cordon_worktree_read(plan->root, change->path, &host, error))
        return FALSE;
    if (S_ISDIR(host.mode))
        host.mode = 0;

    if (host.mode == 0 && after.mode != 0 &&
        !cordon_worktree_has_room(plan->root, change->path, plan->vanishing))
        list(plan->result->conflicts, change->path);
    else if (!cordon_content_equal(&host, &old) && !cordon_content_equal(&host, &after) &&
             !merge(plan, change->path, &old, &host, &after, error))
        return FALSE;

    after.mode = mode_on_host(plan, host.mode, after.mode);
    return plan->result->conflicts->len > 0 ||
           cordon_journal_add_file(plan->journal, change, &host, &after, error);
}

/* Lists the held files in the commits that still lack approval. Returns: whether there are none. */
static gboolean commits_approved(Plan *plan)
{
    g_autoptr(GPtrArray) paths = cordon_change_path_keys(plan->changes->held_in_commits);
    gboolean approved = TRUE;

    for (guint i = 0; i < paths->len; i++) {
        const CordonChange *change = cordon_changes_find(plan->changes, paths->pdata[i]);
        gboolean held_as_file = change != NULL && change->held != NULL;

        if (is_approved(plan->options, paths->pdata[i]) || (held_as_file && change->applied))
            continue;
        approved = FALSE;
        if (!held_as_file)
            list(plan->result->held, paths->pdata[i]);
    }
    return approved;
}

static gboolean plan_leftovers(Plan *plan, const CordonRepository *repository, GError **error)
{
    CordonChanges *changes = plan->changes;
    g_autofree char *name = g_strconcat("cordon/", changes->name, NULL);
    char *commit =
        cordon_branch_commit_leftovers(changes, plan->files, plan->result->user_edits, error);

    if (commit == NULL)
        return FALSE;
    g_free(changes->leftovers);
    changes->leftovers = commit;
    g_ptr_array_insert(plan->result->branches, 0,
                       cordon_branch_place(repository, plan->journal, name, commit));
    return TRUE;
}

static gboolean plan_branches(Plan *plan, gboolean with_commits, GError **error)
{
    const CordonChanges *changes = plan->changes;
    gboolean with_leftovers = plan->options->branch_only;
    g_autoptr(CordonRepository) repository = cordon_repository_open(changes->project, NULL, error);

    if (repository == NULL || (with_commits && !cordon_branch_import(repository, changes, error)))
        return FALSE;
    for (guint i = 0; with_commits && i < changes->branches->len; i++) {
        const CordonBranch *branch = changes->branches->pdata[i];

        if (!branch->is_head || !with_leftovers)
            g_ptr_array_add(
                plan->result->branches,
                cordon_branch_place(repository, plan->journal, branch->name, branch->commit));
    }
    return !with_leftovers || plan_leftovers(plan, repository, error);
}

static gboolean carry_out(Plan *plan, GError **error)
{
    CordonChanges *changes = plan->changes;
    gboolean branch_only = plan->options->branch_only;

    choose_files(plan);
    gboolean has_commits = cordon_changes_totals(changes, TRUE).commits > 0;
    gboolean with_commits = has_commits && commits_approved(plan) && !plan->options->no_commits;

    /* Leftovers go on top of the commits, so they wait for them. */
    if ((plan->files->len == 0 && !with_commits) || (branch_only && has_commits && !with_commits))
        return TRUE;
    for (guint i = 0; !branch_only && i < plan->files->len; i++) {
        if (!plan_file(plan, plan->files->pdata[i], error))
            return FALSE;
    }
    if (plan->result->conflicts->len > 0) {
        g_ptr_array_set_size(plan->result->merged, 0);
        g_ptr_array_set_size(plan->result->marked, 0);
        return TRUE;
    }
    if ((with_commits || branch_only) && !plan_branches(plan, with_commits, error))
        return FALSE;

    for (guint i = 0; i < plan->files->len; i++) {
        CordonChange *change = plan->files->pdata[i];

        change->applied = TRUE;
        list(plan->result->applied, change->path);
    }
    for (guint i = 0; with_commits && i < changes->branches->len; i++)
        ((CordonBranch *)changes->branches->pdata[i])->applied = TRUE;
    return cordon_journal_commit(plan->journal, changes, error);
}

CordonApplied *cordon_apply(CordonChanges *changes, const CordonApplyOptions *options,
                            GError **error)
{
    cordon_autofd int lock = cordon_changes_lock(changes->name, error);
    g_autoptr(CordonJournal) journal = lock >= 0 ? cordon_journal_begin(changes, error) : NULL;
    cordon_autofd int root = journal != NULL ? cordon_worktree_open(changes->project, error) : -1;

    /* The host may have gained a hook since, or the other half of a bare repository. */
    if (root < 0 || !cordon_held_judge(changes, error))
        return NULL;

    g_autoptr(CordonApplied) result = applied_new();
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_autoptr(GHashTable) vanishing = g_hash_table_new(cordon_hash_string, g_str_equal);
    Plan plan = { changes, options, result, journal, root, umask(077), files, vanishing };

    umask(plan.umask);
    return carry_out(&plan, error) ? g_steal_pointer(&result) : NULL;
}
