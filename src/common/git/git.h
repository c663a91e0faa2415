/*
 * The only way cordon runs git. Settings can name programs, and each release of git adds ways to,
 * so git is given neither the repository's settings nor the user's. It gets a copy of the few that
 * git-view.c lists. It therefore has no hooks, filters, drivers or remotes, and `git config` does
 * not show what the user's would: ask git/config.h.
 *
 * Git takes a folder of cordon's for the repository's own, and prints that folder for
 * --git-common-dir, --git-path and the main work tree's %(worktreepath). It does not do so for a
 * submodule that it enters by itself: run a command in each repository, and never recursively.
 */
#pragma once

#include "base/process.h"

typedef struct {
    const char *git_dir;    /* NULL: no repository, and none is looked for */
    const char *work_tree;  /* NULL: none. Also the default for dir */
    const char *dir;        /* where it runs; NULL: the work tree, else / */
    gboolean user_config;   /* copy from the user's and the system's settings too */
    gboolean ours;          /* cordon made git_dir and wrote its config, which git may read */
    const char *const *env; /* more variables, such as GIT_OBJECT_DIRECTORY */
    const int *fds;         /* these four as in CordonSpawn */
    guint n_fds;
    void (*setup)(void *data);
    void *data;
    guint seconds; /* of work, for a command that matches patterns; 0: no limit. Replaces setup */
} CordonGit;

/* Enough to match a project's rules against @n_paths paths. */
#define CORDON_GIT_SECONDS(n_paths) (20 + (n_paths) / 5000)

/* As cordon_run(), with args being what follows "git". */
gboolean cordon_git_run(const CordonGit *git, const char *const *args, GBytes *input, gsize limit,
                        CordonOutput *output, GError **error);

/* As cordon_run_checked(), with output limited to 1 GiB. */
GBytes *cordon_git(const CordonGit *git, const char *const *args, GBytes *input, GError **error);
