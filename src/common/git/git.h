/*
 * The only way cordon runs git. Settings can name programs, and each release of git adds ways to,
 * so git is given neither the repository's settings nor the user's. It gets a view, with a copy of
 * the few that discover/view.c lists. It therefore has no hooks, filters, drivers or remotes, and
 * `git config` does not show what the user's would: ask discover/config.h.
 *
 * Git takes a folder of cordon's for the repository's own, and prints that folder for
 * --git-common-dir, --git-path and the main work tree's %(worktreepath). It does not do so for a
 * submodule that it enters by itself: run a command in each repository, and never recursively.
 */
#pragma once

#include "base/process.h"

/* All that git is shown of a repository and of the user's settings. Any member may be NULL. */
typedef struct {
    char *git_dir;
    char *common_dir; /* in place of the real one; NULL only if cordon wrote git_dir's config */
    char *config;     /* as text */
    GBytes *excludes, *attributes;
    GBytes *more_excludes; /* these override, as info/exclude does */
    char *excludes_file;   /* where the user's git looks for @excludes; it need not exist */
    char *fault;           /* why the view could not be made, and git is not to run */
} CordonGitView;

void cordon_git_view_clear(CordonGitView *view);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CordonGitView, cordon_git_view_clear)

/* 0 means no limit, but output that is returned never exceeds 1 GiB. */
typedef struct {
    guint64 output, memory; /* in bytes */
    guint seconds;          /* of work */
    guint matching;         /* the same for matching a project's patterns; bounds waiting too */
} CordonGitLimits;

/* Enough to match a project's rules against @n_paths paths. */
#define CORDON_GIT_SECONDS(n_paths) (20 + (n_paths) / 5000)

typedef struct {
    const CordonGitView *view; /* NULL: no repository, and none is looked for */
    const char *work_tree;     /* NULL: none */
    const char *dir;           /* where it runs; NULL: the work tree, else / */
    const char *place;         /* (nullable) a folder to name if it fails */
    const char *const *env;    /* more variables, such as GIT_OBJECT_DIRECTORY */
    const GString *input;      /* (nullable) in place of fds[0] */
    const int *fds;            /* as in CordonSpawn. With fds[1], the output goes there */
    guint n_fds;
    CordonGitLimits limits;
    int worst_status;   /* a higher one is an error */
    int *status;        /* (out) (optional) */
    gboolean *exceeded; /* (out) (optional) whether git was stopped at one of its limits */
} CordonGit;

/* @args is what follows "git". Returns: its output. */
GBytes *cordon_git_run(const CordonGit *git, const char *const *args, GError **error);

/* Returns: (transfer none): @output as a string. */
const char *cordon_git_text(GBytes *output);
/* Returns: the strings of output that git wrote under -z. They are views into @output. */
GPtrArray *cordon_git_split(GBytes *output);
/* Returns: a copy of each line of @output, without its newline. */
GPtrArray *cordon_git_lines(GBytes *output);
