#include "apply/plan-files.h"

#include "apply/twins.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/path.h"
#include "review/merge.h"

/* In the project's own repository, a file of a submodule would take that submodule's place. */
static gboolean can_be_committed(const CordonApplyPlan *plan, const CordonChange *change)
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
static GPtrArray *why_not(const CordonApplyPlan *plan, const CordonChange *change)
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

void cordon_plan_choose_files(CordonApplyPlan *plan)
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
            cordon_applied_list(pending != NULL ? pending : plan->result->skipped, change->path);
            continue;
        }
        g_ptr_array_add(plan->files, change);
        if (change->mode[CORDON_NEW] == 0)
            g_hash_table_add(plan->vanishing, change->path);
    }
}

/* An existing file keeps its permissions, but for the execute bits. No special bit survives. */
static guint32 mode_on_host(const CordonApplyPlan *plan, guint32 host, guint32 wanted)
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
        cordon_applied_list(paths, path);
}

/* Both sides changed the file. Turns @after into their merge, or lists a conflict. */
static gboolean merge(CordonApplyPlan *plan, const char *path, const CordonContent *old,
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
        plan->result->markable |= outcome == CORDON_MERGE_MARKED;
        return TRUE;
    }
    if (!cordon_content_equal(old, after))
        list_once(outcome == CORDON_MERGE_CLEAN ? plan->result->merged : plan->result->marked,
                  path);
    cordon_content_clear(after);
    *after = (CordonContent){ cordon_mode_simplify(merged.mode), g_steal_pointer(&merged.bytes) };
    return TRUE;
}

static gboolean read_side(const CordonApplyPlan *plan, const CordonChange *change, CordonSide side,
                          CordonContent *content, GError **error)
{
    *content = (CordonContent){ change->mode[side],
                                cordon_changes_read(plan->changes, change, side, error) };
    return content->bytes != NULL;
}

/* Reads @host, and makes @after what is to replace it, for a change from @old to @after. */
static gboolean meet_host(CordonApplyPlan *plan, const char *path, const CordonContent *old,
                          CordonContent *host, CordonContent *after, GError **error)
{
    if (!cordon_worktree_read(plan->root, path, host, error))
        return FALSE;
    /* What is there under another spelling is removed first. */
    if (after->mode != 0 && !S_ISDIR(host->mode) && g_hash_table_contains(plan->respelled, path))
        cordon_content_clear(host);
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

static gboolean plan_file(CordonApplyPlan *plan, const CordonChange *change, GError **error)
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
static const CordonContent *find_start(const CordonApplyPlan *plan, const CordonRerouted *file,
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
static gboolean plan_rerouted(CordonApplyPlan *plan, const CordonRerouted *file, GError **error)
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
        cordon_applied_list(plan->result->applied, file->path);
    return plan->result->conflicts->len > 0 ||
           cordon_journal_add_write(plan->journal, file->path, &host, &after, error);
}

gboolean cordon_plan_files(CordonApplyPlan *plan, GError **error)
{
    g_autoptr(GPtrArray) paths = cordon_path_keys(plan->rerouted);

    cordon_plan_twins(plan);
    for (guint i = 0; i < plan->files->len; i++) {
        if (!plan_file(plan, plan->files->pdata[i], error))
            return FALSE;
    }
    for (guint i = 0; i < paths->len; i++) {
        if (!plan_rerouted(plan, g_hash_table_lookup(plan->rerouted, paths->pdata[i]), error))
            return FALSE;
    }
    cordon_journal_forget_folders(plan->journal, plan->respelled);
    return TRUE;
}
