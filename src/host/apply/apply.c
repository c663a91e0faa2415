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
#include "os/os.h"
#include "review/commits.h"
#include "review/judge.h"
#include "review/merge.h"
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
    GHashTable *waiting; /* the CordonTip that stay pending */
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
                            &applied->branches, &applied->user_edits, &applied->awaited };

    for (guint i = 0; i < G_N_ELEMENTS(lists); i++)
        *lists[i] = g_ptr_array_new_with_free_func(g_free);
    applied->refs = g_ptr_array_new_with_free_func(placed_free);
    return applied;
}

void cordon_applied_free(CordonApplied *applied)
{
    GPtrArray *lists[] = { applied->applied,  applied->merged,     applied->marked,
                           applied->held,     applied->skipped,    applied->conflicts,
                           applied->branches, applied->user_edits, applied->awaited };

    for (guint i = 0; i < G_N_ELEMENTS(lists); i++)
        g_ptr_array_unref(lists[i]);
    g_ptr_array_unref(applied->refs);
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

    if (cordon_approval_skips(plan->approval, change->path) ||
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

/* Both sides changed the file. Turns @after into their merge, or lists a conflict. */
static gboolean merge(Plan *plan, const char *path, const CordonContent *old,
                      const CordonContent *host, CordonContent *after, GError **error)
{
    g_auto(CordonContent) merged = { 0 };
    CordonMerge outcome;

    if (!cordon_review_merge(old, host, after, &outcome, &merged, error))
        return FALSE;
    if (outcome == CORDON_MERGE_IMPOSSIBLE ||
        (outcome == CORDON_MERGE_MARKED && !plan->options->markers)) {
        list(plan->result->conflicts, path);
        return TRUE;
    }
    list(outcome == CORDON_MERGE_CLEAN ? plan->result->merged : plan->result->marked, path);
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

static gboolean plan_file(Plan *plan, const CordonChange *change, GError **error)
{
    g_auto(CordonContent) old = { 0 };
    g_auto(CordonContent) host = { 0 };
    g_auto(CordonContent) after = { 0 };

    if (!read_side(plan, change, CORDON_OLD, &old, error) ||
        !read_side(plan, change, CORDON_NEW, &after, error) ||
        !cordon_worktree_read(plan->root, change->path, &host, error))
        return FALSE;
    if (S_ISDIR(host.mode) && !S_ISDIR(after.mode))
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
        plan->result->follows_head |= tip->is_head && is_ancestor("HEAD", tip->object, &asked);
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

static gboolean carry_out(Plan *plan, GError **error)
{
    CordonChanges *changes = plan->changes;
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

    gboolean with_commits = choose_tips(plan) && !plan->options->no_commits;

    /* Leftovers go on top of the commits, so they wait for them. */
    if ((plan->files->len == 0 && !with_commits && totals.patches == 0) ||
        (branch_only && has_commits && !with_commits))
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
    if (!plan_refs(plan, with_commits, error))
        return FALSE;

    for (guint i = 0; i < plan->files->len; i++) {
        CordonChange *change = plan->files->pdata[i];

        change->applied = TRUE;
        list(plan->result->applied, change->path);
    }
    plan->result->patches = totals.patches;
    changes->patches_applied = TRUE;
    return cordon_journal_commit(plan->journal, changes, error);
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
    g_auto(CordonApproval) approval = cordon_approval_new(options);
    Plan plan = { changes, options,           &approval, result,    journal,
                  root,    cordon_os_umask(), files,     vanishing, filtered };

    return carry_out(&plan, error) ? g_steal_pointer(&result) : NULL;
}
