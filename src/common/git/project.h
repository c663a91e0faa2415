/* A work tree and its repository, as far as cordon believes what the folder says about either. */
#pragma once

#include "git/git.h"

typedef struct CordonProject CordonProject;

/*
 * Returns: the project whose top is @root. On the host that is cordon_project_open(), which looks
 * at the disk. cordon-intake cannot, and has cordon_lent_project().
 */
typedef CordonProject *(*CordonProjectOpener)(const char *root, GError **error);

struct CordonProject {
    char *root;       /* absolute, with no links in it */
    char *git_dir;    /* NULL for a plain folder, or a repository that is not followed */
    char *common_dir; /* objects, refs and config: @git_dir, except in a linked worktree */
    char *unfollowed; /* where .git leads, when that is not followed; escape it to print */
    /* What @git_dir would be. The user's git obeys its rules and hooks; never give it to ours. */
    char *unfollowed_dir;
    GStrv links; /* (nullable) where links in a .git lead that the user agreed to follow */
    /* Git reads rules only within a repository, so with no @git_dir this shows an empty one. */
    CordonGitView view;
    CordonProjectOpener open; /* for the projects that are nested in this one */
};

void cordon_project_free(CordonProject *project);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonProject, cordon_project_free)
