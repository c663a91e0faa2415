/* What the receiving of a change set starts from, and its ways to reach the guest. */
#pragma once

#include "changes/base.h"
#include "changes/changes.h"

/*
 * Runs data/collect-git.sh in the guest with @args, with @input on its stdin and its stdout copied
 * to the file @output. The code is CORDON_ERROR_REFUSED if it fails, or prints more than @limit.
 */
typedef gboolean (*CordonGuestGit)(const char *const *args, GBytes *input, int output,
                                   guint64 limit, gpointer data, GError **error);

typedef struct {
    const char *name; /* of the workspace */
    const char *project;
    CordonBase *base;
    const char *const *out;     /* (nullable) the --out paths, relative to the project */
    gboolean last;              /* kill every process in the guest first */
    const char *const *claimed; /* (nullable) paths that must not stay behind */
    int (*open)(gpointer data, GError **error); /* returns a new COLLECT stream */
    CordonGuestGit git;
    gpointer data;
    gboolean live; /* see intake/settled.h */
    int stamps;    /* if so, a file that each such collection leaves for the next */
} CordonCollection;
