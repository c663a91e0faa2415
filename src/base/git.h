/*
 * The only way cordon runs git. A repository's own configuration can name programs (a file
 * monitor, hooks, a pager, a fetch helper), so each is switched off here. Filters cannot be:
 * use only plumbing that never reads work tree files through them.
 */
#pragma once

#include "base/process.h"

typedef struct {
    const char *git_dir;    /* NULL: no repository, and none is looked for */
    const char *work_tree;  /* NULL: none. Also the default for dir */
    const char *dir;        /* where it runs; NULL: the work tree, else / */
    gboolean user_config;   /* read the user's and the system's settings */
    const char *const *env; /* more variables, such as GIT_OBJECT_DIRECTORY */
    const int *fds;         /* these four as in CordonSpawn */
    guint n_fds;
    void (*setup)(void *data);
    void *data;
} CordonGit;

/* As cordon_run(), with args being what follows "git". */
gboolean cordon_git_run(const CordonGit *git, const char *const *args, GBytes *input, gsize limit,
                        CordonOutput *output, GError **error);

/* As cordon_run_checked(), with output limited to 1 GiB. */
GBytes *cordon_git(const CordonGit *git, const char *const *args, GBytes *input, GError **error);
