/* Turning what a guest reports into a change set. */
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
    gint64 machine; /* tells this machine from the workspace's earlier ones */
    CordonBase *base;
    const char *const *out; /* (nullable) the --out paths, relative to the project */
    gboolean last;          /* kill every process in the guest first */
    gboolean whole_only;    /* fail rather than store a set that is incomplete */
    int (*open)(gpointer data, GError **error); /* returns a new COLLECT stream */
    CordonGuestGit git;
    gpointer data;
} CordonCollection;

/*
 * Collects and stores all that the guest has made of the project. The workspace's earlier change
 * set is replaced only on success. An empty set is returned, not stored.
 *
 * Unless the set says that it is incomplete, each thing is in it or named as left behind, and all
 * of that would survive a power cut.
 */
CordonChanges *cordon_collect(const CordonCollection *collection, GError **error);
