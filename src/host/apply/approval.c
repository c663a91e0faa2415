/*
 * A branch with nothing held in it need not wait for a stash that has. Its pack also brings the
 * objects of the tips that do wait, but no ref leads to those.
 */
#include "apply/approval.h"

#include "base/path.h"
#include "review/commits.h"

/* Each costs a few runs of git. */
#define TIPS_APART_MAX 50

CordonApproval cordon_approval_new(const CordonApplyOptions *options)
{
    return (CordonApproval){ options, cordon_change_globs_new(options->approve),
                             cordon_change_globs_new(options->skip) };
}

void cordon_approval_clear(CordonApproval *approval)
{
    cordon_globs_unref(approval->approve);
    cordon_globs_unref(approval->skip);
}

gboolean cordon_approval_skips(const CordonApproval *approval, const char *path)
{
    GHashTable *only = approval->options->only;

    return cordon_globs_cover(approval->skip, path, FALSE) ||
           (only != NULL && !g_hash_table_contains(only, path));
}

gboolean cordon_approval_covers(const CordonApproval *approval, const char *path)
{
    const CordonApplyOptions *options = approval->options;

    if (options->chosen != NULL)
        return g_hash_table_contains(options->chosen, path);
    return (cordon_globs_cover(approval->approve, path, FALSE) ||
            (options->named != NULL && g_hash_table_contains(options->named, path))) &&
           !cordon_globs_cover(approval->skip, path, FALSE);
}

static gboolean lets_through(const CordonApproval *approval, const CordonChange *change)
{
    return !cordon_approval_skips(approval, change->path) &&
           (cordon_approval_covers(approval, change->path) ||
            (change->held == NULL && approval->options->chosen == NULL));
}

gboolean cordon_approval_splits_rename(const CordonApproval *approval, const CordonChange *change)
{
    const CordonRename *rename = cordon_change_pending_rename(change);

    if (rename == NULL || !lets_through(approval, change))
        return FALSE;
    if (change == rename->from)
        return !lets_through(approval, rename->to);
    /* Whoever has edited the old file skips it to have both. */
    return !lets_through(approval, rename->from) &&
           !cordon_approval_skips(approval, rename->from->path);
}

/* A pattern that skips what a wider one approves is an exception, and approves nothing. */
static gboolean is_for_commits_only(const CordonApplyOptions *options, const char *path)
{
    return options->approve != NULL && options->skip != NULL &&
           g_strv_contains(options->approve, path) && g_strv_contains(options->skip, path);
}

static void find_lacking(const CordonChanges *changes, const CordonApproval *approval,
                         GPtrArray *lacking)
{
    g_autoptr(GPtrArray) paths = cordon_path_keys(changes->held_in_commits);

    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        const CordonChange *change = cordon_changes_find(changes, path);
        gboolean whole = change == NULL || change->part[CORDON_NEW] == NULL;

        /* The commits have the hunks that were not taken too. */
        if ((whole && cordon_approval_covers(approval, path)) ||
            is_for_commits_only(approval->options, path) ||
            (change != NULL && change->held != NULL && change->applied))
            continue;

        g_ptr_array_add(lacking, g_strdup(path));
    }
}

/* A token is found by object and not by path, and must not enter the repository even unreached. */
static gboolean may_part(const CordonChanges *changes, const CordonApplyOptions *options,
                         const GPtrArray *lacking)
{
    for (guint i = 0; i < lacking->len; i++) {
        if (g_hash_table_contains(changes->logins_in_commits, lacking->pdata[i]))
            return FALSE;
    }
    return options->chosen == NULL && !options->branch_only &&
           cordon_changes_totals(changes, FALSE).tips <= TIPS_APART_MAX;
}

GHashTable *cordon_approval_find_waiting(const CordonChanges *changes,
                                         const CordonApproval *approval, GPtrArray *lacking,
                                         GError **error)
{
    g_autoptr(GHashTable) waiting = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) touching = NULL;

    find_lacking(changes, approval, lacking);
    /* One that moves a submodule waits with that submodule's commits. */
    if (lacking->len > 0 && may_part(changes, approval->options, lacking) &&
        (touching = cordon_review_tips_touching(changes, lacking, error)) == NULL)
        return NULL;

    for (guint i = 0; lacking->len > 0 && i < changes->repositories->len; i++) {
        const CordonCommits *commits = changes->repositories->pdata[i];

        for (guint n = 0; n < commits->tips->len; n++) {
            CordonTip *tip = commits->tips->pdata[n];

            if (touching == NULL || *cordon_commits_home(commits) != '\0' ||
                g_hash_table_contains(touching, tip))
                g_hash_table_add(waiting, tip);
        }
    }
    return g_steal_pointer(&waiting);
}
