#include "changes/tip.h"

#include <string.h>

#define HEADS "refs/heads/"

const CordonTipTraits cordon_tip_kinds[CORDON_TIP_KINDS] = {
    [CORDON_TIP_BRANCH] = { "heads", NULL, NULL, "log", TRUE },
    [CORDON_TIP_TAG] = { "tags", "tag", "tags", "show", TRUE },
    [CORDON_TIP_DETACHED] = { "detached", NULL, NULL, "log", TRUE },
    [CORDON_TIP_STASH] = { "stash", "stash", "stashes", "stash apply", FALSE },
    [CORDON_TIP_NOTES] = { "notes", "set of notes", "sets of notes", "log -p", FALSE },
    [CORDON_TIP_STAGED] = { "staged", "staged version", "staged versions", "show", FALSE },
    [CORDON_TIP_WORKTREE] = { "worktree", "worktree's edits", "worktrees' edits", "cherry-pick -n",
                              FALSE },
    [CORDON_TIP_NESTED] = { "nested", NULL, NULL, "log", TRUE },
    [CORDON_TIP_OTHER] = { "other", NULL, NULL, "log", TRUE },
};

CordonTipKind cordon_tip_kind_find(const char *name)
{
    CordonTipKind kind = CORDON_TIP_BRANCH;

    while (name != NULL && kind < CORDON_TIP_OTHER &&
           strcmp(name, cordon_tip_kinds[kind].name) != 0)
        kind++;
    return kind;
}

CordonTip *cordon_tip_copy(const CordonTip *tip)
{
    CordonTip *copy = g_memdup2(tip, sizeof *tip);

    copy->ref = g_strdup(tip->ref);
    copy->object = g_strdup(tip->object);
    copy->commit = g_strdup(tip->commit);
    copy->since = g_strdup(tip->since);
    copy->placed = g_strdup(tip->placed);
    copy->guest_name = g_strdup(tip->guest_name);
    return copy;
}

void cordon_tip_free(CordonTip *tip)
{
    g_free(tip->ref);
    g_free(tip->object);
    g_free(tip->commit);
    g_free(tip->since);
    g_free(tip->guest_name);
    g_free(tip->placed);
    g_free(tip);
}

CordonCommits *cordon_commits_new(const char *path, gboolean is_new, guint number)
{
    CordonCommits *commits = g_new(CordonCommits, 1);

    *commits = (CordonCommits){ g_strdup(path), is_new, number,
                                g_ptr_array_new_with_free_func((GDestroyNotify)cordon_tip_free),
                                g_ptr_array_new_with_free_func(g_free) };
    return commits;
}

void cordon_commits_free(CordonCommits *commits)
{
    g_free(commits->path);
    g_ptr_array_unref(commits->tips);
    g_ptr_array_unref(commits->known);
    g_free(commits);
}

const char *cordon_commits_home(const CordonCommits *commits)
{
    return commits->is_new ? "" : commits->path;
}

gboolean cordon_is_object_id(const char *text)
{
    gsize length = strspn(text, "0123456789abcdef");

    return text[length] == '\0' && (length == 40 || length == 64);
}

gboolean cordon_ref_is_branch(const char *ref)
{
    return g_str_has_prefix(ref, HEADS);
}

const char *cordon_ref_shorten(const char *ref)
{
    return cordon_ref_is_branch(ref) ? ref + strlen(HEADS) : ref;
}

char *cordon_ref_expand(const char *name)
{
    return g_strconcat(g_str_has_prefix(name, "refs/") ? "" : HEADS, name, NULL);
}
