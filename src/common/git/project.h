/* Finding a project and its repository, without believing what the folder says about either. */
#pragma once

#include <glib.h>

typedef struct {
    char *root;       /* absolute, with no links in it */
    char *git_dir;    /* NULL for a plain folder, or a repository that is not followed */
    char *common_dir; /* objects, refs and config: @git_dir, except in a linked worktree */
    char *unfollowed; /* where .git leads, when that is not followed; escape it to print */
    gboolean ours;    /* a repository that cordon made, not the user's */
    /* What @git_dir would be. The user's git obeys its rules and hooks; never give it to ours. */
    char *unfollowed_dir;
} CordonProject;

/*
 * Returns: the root of the work tree around @folder (NULL: the current folder), else the folder
 * itself. A home folder, or anything above one, is refused.
 */
char *cordon_project_find_root(const char *folder, GError **error);

/* Looks at the .git in @root, if any. Give git @git_dir explicitly, never let it search. */
CordonProject *cordon_project_open(const char *root, GError **error);
/* The same, but a plain folder gets an empty repository, without which git reads no rules. */
CordonProject *cordon_project_open_or_lend(const char *root, GError **error);
void cordon_project_free(CordonProject *project);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonProject, cordon_project_free)

/*
 * Returns: the settings (git/config.h) that the user's git obeys there, followed or not. If
 * not, no condition can be judged, and a conditional include is taken if @in_doubt.
 */
GPtrArray *cordon_project_settings(const CordonProject *project, gboolean in_doubt, GError **error);

/* Records that the user agrees to follow .git to @project->unfollowed. */
gboolean cordon_project_follow(const CordonProject *project, GError **error);

/*
 * Returns: the set of those @paths (char *, relative; they need not exist) that the host's ignore
 * rules match, tracked or not. Its keys are borrowed from @paths.
 */
GHashTable *cordon_project_ignored(const CordonProject *project, const GPtrArray *paths,
                                   GError **error);
