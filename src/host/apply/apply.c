/* Decides what an apply is to do. The journal then does it, or nothing at all is done. */
#include "apply/apply.h"

#include "apply/import.h"
#include "apply/journal.h"
#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "changes/refs.h"
#include "discover/project.h"
#include "git/index.h"
#include "os/os.h"
#include "review/commits.h"
#include "review/judge.h"
#include "review/merge.h"
#include "review/standing.h"
#include "review/stored.h"

#include <sys/stat.h>

typedef struct {
    CordonChanges *changes;
    const CordonApplyOptions *options;
    const CordonApproval *approval;
    CordonApplied *result;
    CordonJournal *journal;
    int root;
    mode_t umask;
    GPtrArray *files;      /* the CordonChange to be applied */
    GHashTable *vanishing; /* the paths of those that are deletions */
    GHashTable
        *filtered; /* with branch_only: the CordonChange that only the user's git can commit */
    GHashTable *waiting;    /* the CordonTip that stay pending */
    CordonMerging *merging; /* (nullable) */
    GHashTable *rerouted;   /* path -> the merge's CordonRerouted */
} Plan;

static void placed_free(gpointer data)
{
    CordonPlaced *placed = data;

    g_free(placed->home);
    g_free(placed->name);
    g_free(placed);
}

static CordonApplied *applied_new(void)
{
    CordonApplied *applied = g_new0(CordonApplied, 1);
    GPtrArray **lists[] = { &applied->applied,  &applied->merged,     &applied->marked,
                            &applied->held,     &applied->skipped,    &applied->conflicts,
                            &applied->branches, &applied->user_edits, &applied->awaited,
                            &applied->staged };

    for (guint i = 0; i < G_N_ELEMENTS(lists); i++)
        *lists[i] = g_ptr_array_new_with_free_func(g_free);
    applied->approved = g_ptr_array_new_with_free_func(g_free);
    applied->refs = g_ptr_array_new_with_free_func(placed_free);
    return applied;
}

void cordon_applied_free(CordonApplied *applied)
{
    GPtrArray *lists[] = { applied->applied,  applied->merged,     applied->marked,
                           applied->held,     applied->skipped,    applied->conflicts,
                           applied->branches, applied->user_edits, applied->awaited,
                           applied->staged };

    for (guint i = 0; i < G_N_ELEMENTS(lists); i++)
        g_ptr_array_unref(lists[i]);
    g_ptr_array_unref(applied->approved);
    g_ptr_array_unref(applied->refs);
    g_clear_pointer(&applied->landed, cordon_landed_free);
    g_free(applied);
}

static void list(GPtrArray *paths, const char *path)
{
    g_ptr_array_add(paths, g_strdup(path));
}

/* In the project's own repository, a file of a submodule would take that submodule's place. */
static gboolean can_be_committed(const Plan *plan, const CordonChange *change)
{
    g_autofree char *above = g_strdup(change->path);

    while (cordon_change_path_ascend(above) && *above != '\0') {
        g_autofree char *dot_git = g_strconcat(above, "/.git", NULL);

        if (cordon_worktree_mode(plan->root, dot_git) != 0)
            return FALSE;
    }
    return !change->is_output && !S_ISDIR(change->mode[CORDON_NEW]) &&
           !g_hash_table_contains(plan->filtered, change);
}

/* Returns: the list that @change belongs on if it is to stay pending, else NULL. */
static GPtrArray *why_not(const Plan *plan, const CordonChange *change)
{
    const CordonApplyOptions *options = plan->options;

    if (options->commits_only || cordon_approval_skips(plan->approval, change->path) ||
        cordon_approval_splits_rename(plan->approval, change) ||
        (options->branch_only && !can_be_committed(plan, change)))
        return plan->result->skipped;
    if (cordon_approval_covers(plan->approval, change->path))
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

static void list_once(GPtrArray *paths, const char *path)
{
    if (paths->len == 0 || !g_str_equal(paths->pdata[paths->len - 1], path))
        list(paths, path);
}

/* Both sides changed the file. Turns @after into their merge, or lists a conflict. */
static gboolean merge(Plan *plan, const char *path, const CordonContent *old,
                      const CordonContent *host, CordonContent *after, GError **error)
{
    g_auto(CordonContent) merged = { 0 };
    CordonMerge outcome;

    if (cordon_content_equal(host, old) || cordon_content_equal(host, after))
        return TRUE;
    if (!cordon_review_merge(old, host, after, &outcome, &merged, error))
        return FALSE;
    if (outcome == CORDON_MERGE_IMPOSSIBLE ||
        (outcome == CORDON_MERGE_MARKED && !plan->options->markers)) {
        list_once(plan->result->conflicts, path);
        return TRUE;
    }
    if (!cordon_content_equal(old, after))
        list_once(outcome == CORDON_MERGE_CLEAN ? plan->result->merged : plan->result->marked,
                  path);
    cordon_content_clear(after);
    *after = (CordonContent){ cordon_mode_simplify(merged.mode), g_steal_pointer(&merged.bytes) };
    return TRUE;
}

static gboolean read_side(const Plan *plan, const CordonChange *change, CordonSide side,
                          CordonContent *content, GError **error)
{
    *content = (CordonContent){ change->mode[side],
                                cordon_changes_read(plan->changes, change, side, error) };
    return content->bytes != NULL;
}

/* Reads @host, and makes @after what is to replace it, for a change from @old to @after. */
static gboolean meet_host(Plan *plan, const char *path, const CordonContent *old,
                          CordonContent *host, CordonContent *after, GError **error)
{
    if (!cordon_worktree_read(plan->root, path, host, error))
        return FALSE;
    if (S_ISDIR(host->mode) && !S_ISDIR(after->mode))
        host->mode = 0;

    if (host->mode == 0 && after->mode != 0 &&
        !cordon_worktree_has_room(plan->root, path, plan->vanishing))
        list_once(plan->result->conflicts, path);
    else if (!merge(plan, path, old, host, after, error))
        return FALSE;
    after->mode = mode_on_host(plan, host->mode, after->mode);
    return TRUE;
}

static void replace(CordonContent *content, const CordonContent *with)
{
    cordon_content_clear(content);
    *content = (CordonContent){ with->mode, g_bytes_ref(with->bytes) };
}

static gboolean plan_file(Plan *plan, const CordonChange *change, GError **error)
{
    const CordonRerouted *file = g_hash_table_lookup(plan->rerouted, change->path);
    g_auto(CordonContent) old = { 0 };
    g_auto(CordonContent) host = { 0 };
    g_auto(CordonContent) after = { 0 };

    if (!read_side(plan, change, CORDON_OLD, &old, error) ||
        !read_side(plan, change, CORDON_NEW, &after, error))
        return FALSE;
    /* What the guest left uncommitted goes on top of the merge, and the user's on top of that. */
    if (file != NULL) {
        replace(&old, &file->version[CORDON_IN_HEAD]);
        if (!merge(plan, file->path, &file->version[CORDON_IN_GUEST],
                   &file->version[CORDON_IN_MERGE], &after, error))
            return FALSE;
    }
    return meet_host(plan, change->path, &old, &host, &after, error) &&
           (plan->result->conflicts->len > 0 ||
            cordon_journal_add_file(plan->journal, change, &host, &after, error));
}

/* Returns: the version of @file that the work tree's is, or is an edit of. */
static const CordonContent *find_start(const Plan *plan, const CordonRerouted *file,
                                       gboolean applied)
{
    g_auto(CordonContent) host = { 0 };

    /* The user may have taken an applied change out again, as `git merge --abort` does. */
    if (cordon_worktree_read(plan->root, file->path, &host, NULL)) {
        for (int side = CORDON_IN_HEAD; side <= CORDON_IN_GUEST; side++) {
            if ((side == CORDON_IN_HEAD || file->committed) &&
                cordon_content_equal(&host, &file->version[side]))
                return &file->version[side];
        }
    }
    return &file->version[applied && file->committed ? CORDON_IN_GUEST : CORDON_IN_HEAD];
}

/* For a path that the merge changes and no pending change does. */
static gboolean plan_rerouted(Plan *plan, const CordonRerouted *file, GError **error)
{
    const CordonChange *change = cordon_changes_find(plan->changes, file->path);
    const CordonContent *old = find_start(plan, file, change != NULL);
    g_auto(CordonContent) host = { 0 };
    g_auto(CordonContent) after = { 0 };

    replace(&after, &file->version[CORDON_IN_MERGE]);
    if ((change != NULL && !change->applied) || cordon_content_equal(old, &after) ||
        cordon_approval_skips(plan->approval, file->path))
        return TRUE;
    if (!meet_host(plan, file->path, old, &host, &after, error))
        return FALSE;
    if (!cordon_content_equal(&host, &after))
        list(plan->result->applied, file->path);
    return plan->result->conflicts->len > 0 ||
           cordon_journal_add_write(plan->journal, file->path, &host, &after, error);
}

static gboolean plan_files(Plan *plan, GError **error)
{
    g_autoptr(GPtrArray) paths = cordon_path_keys(plan->rerouted);

    for (guint i = 0; i < plan->files->len; i++) {
        if (!plan_file(plan, plan->files->pdata[i], error))
            return FALSE;
    }
    for (guint i = 0; i < paths->len; i++) {
        if (!plan_rerouted(plan, g_hash_table_lookup(plan->rerouted, paths->pdata[i]), error))
            return FALSE;
    }
    return TRUE;
}

/*
 * Commits land whole, and may change a path that the set does not have. Naming a path to both
 * --approve and --skip is asking for just that.
 */
static gboolean skips_committed(const Plan *plan)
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
            list(paths, path);
    }
    if (paths->len == 0)
        return FALSE;
    plan->result->skipped = g_steal_pointer(&paths);
    g_ptr_array_unref(skipped);
    return TRUE;
}

static void take_landing(Plan *plan, const CordonLanding *landing)
{
    CordonApplied *result = plan->result;
    g_autoptr(GPtrArray) paths = cordon_path_keys(landing->entries);

    for (guint i = 0; i < paths->len; i++) {
        if (cordon_index_is_unmerged(cordon_index_at(landing->entries, paths->pdata[i])))
            list(plan->options->markers ? result->marked : result->conflicts, paths->pdata[i]);
    }
    /* Without markers, the commits' own conflicts are all there is to say. */
    for (guint i = 0; i < landing->staged->len &&
                      (plan->options->markers || landing->result != CORDON_LANDING_CONFLICTS);
         i++) {
        list(result->staged, landing->staged->pdata[i]);
        list(result->conflicts, landing->staged->pdata[i]);
    }
    for (guint i = 0; i < landing->rerouted->len; i++) {
        CordonRerouted *file = landing->rerouted->pdata[i];

        g_hash_table_insert(plan->rerouted, file->path, file);
        if (file->version[CORDON_IN_HEAD].mode != 0 && file->version[CORDON_IN_MERGE].mode == 0)
            g_hash_table_add(plan->vanishing, file->path);
    }
}

static gboolean begin_merge(Plan *plan, GError **error)
{
    const CordonTip *tip = cordon_merging_find_tip(plan->changes);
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
        list(result->awaited, lacking->pdata[i]);
        list(result->held, lacking->pdata[i]);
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
static gboolean choose_tips(const Plan *plan)
{
    const GPtrArray *awaited = plan->result->awaited;
    gboolean any = FALSE;

    for (guint i = 0; i < awaited->len; i++) {
        const CordonChange *change = cordon_changes_find(plan->changes, awaited->pdata[i]);

        if (change == NULL || change->held == NULL)
            list(plan->result->held, awaited->pdata[i]);
    }
    for (guint i = 0; i < plan->changes->repositories->len; i++) {
        const GPtrArray *tips = ((CordonCommits *)plan->changes->repositories->pdata[i])->tips;

        for (guint n = 0; n < tips->len; n++)
            any |= !((CordonTip *)tips->pdata[n])->applied &&
                   !g_hash_table_contains(plan->waiting, tips->pdata[n]);
    }
    return any;
}

static gboolean has_ready_tip(const Plan *plan, const CordonCommits *commits)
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

static void place(Plan *plan, CordonRefs *refs, const char *home, const CordonTip *tip)
{
    Asked asked = { plan->changes, home };
    g_autofree char *before = NULL;
    g_autofree char *ref =
        cordon_refs_place(refs, tip->ref, tip->object, is_ancestor, &asked, &before);
    CordonPlaced placed = { tip->kind, (char *)home, (char *)cordon_ref_shorten(ref) };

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

static gboolean plan_leftovers(Plan *plan, const CordonRepository *repository, CordonRefs *refs,
                               GError **error)
{
    CordonChanges *changes = plan->changes;
    g_autofree char *ref = g_strconcat("refs/heads/cordon/", changes->name, NULL);
    char *commit =
        cordon_import_leftovers(repository, changes, plan->files, plan->result->user_edits, error);

    if (commit == NULL)
        return FALSE;
    g_free(changes->leftovers);
    changes->leftovers = commit;
    place(plan, refs, "", &(CordonTip){ .ref = ref, .object = commit, .is_head = TRUE });
    return TRUE;
}

/* Plans all that goes into the repository at @home. */
static gboolean plan_repository(Plan *plan, const char *home, gboolean with_commits, GError **error)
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

            if (g_hash_table_contains(plan->waiting, tip))
                continue;
            if (i > 0 || !tip->is_head || !with_leftovers)
                place(plan, refs, home, tip);
            tip->applied = TRUE;
        }
    }
    return refs != NULL && (!with_leftovers || plan_leftovers(plan, repository, refs, error));
}

static gboolean plan_refs(Plan *plan, gboolean with_commits, GError **error)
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

static gboolean commit(Plan *plan, gboolean with_commits, GError **error)
{
    CordonChanges *changes = plan->changes;
    CordonApplied *result = plan->result;

    if (!plan_refs(plan, with_commits, error) ||
        (plan->merging != NULL &&
         (result->landed = cordon_merging_finish(plan->merging, plan->journal, error)) == NULL))
        return FALSE;
    for (guint i = 0; i < plan->files->len; i++) {
        CordonChange *change = plan->files->pdata[i];

        change->applied = TRUE;
        list(result->applied, change->path);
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
static void leave_passing_tips(const Plan *plan)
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

static gboolean carry_out(Plan *plan, GError **error)
{
    CordonChanges *changes = plan->changes;
    CordonApplied *result = plan->result;
    gboolean branch_only = plan->options->branch_only;

    choose_files(plan);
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
    if (!branch_only && !plan_files(plan, error))
        return FALSE;
    tidy(result->conflicts);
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

    g_autoptr(CordonApplied) result = applied_new();
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_autoptr(GHashTable) vanishing = g_hash_table_new(cordon_hash_string, g_str_equal);
    g_autoptr(GHashTable) rerouted = g_hash_table_new(cordon_hash_string, g_str_equal);
    g_auto(CordonApproval) approval = cordon_approval_new(options);
    Plan plan = { changes,   options,  &approval,           result,
                  journal,   root,     cordon_os_umask(),   files,
                  vanishing, filtered, .rerouted = rerouted };
    gboolean ok = carry_out(&plan, error);

    g_clear_pointer(&plan.merging, cordon_merging_free);
    if (ok)
        cordon_standing_tell(
            changes, result->applied,
            (result->landed != NULL && result->landed->result != CORDON_LANDING_UP_TO_DATE) ||
                result->branches->len + result->refs->len > 0,
            result->approved);
    return ok ? g_steal_pointer(&result) : NULL;
}
