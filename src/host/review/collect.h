/* Bringing a guest's work to the host as a change set: receive it, judge it, store it. */
#pragma once

#include "changes/base.h"
#include "changes/changes.h"

typedef struct {
    const char *name; /* of the workspace */
    const char *project;
    gint64 machine; /* tells this machine from the workspace's earlier ones */
    const CordonBase *base;
    const char *const *out; /* (nullable) the --out paths, relative to the project */
    gboolean last;          /* kill every process in the guest first */
    gboolean whole_only;    /* fail rather than store a set that is incomplete */
    int (*open)(gpointer data, GError **error); /* returns a new COLLECT stream */
    /* Runs data/collect-git.sh in the guest with @args, on the three descriptors @fds. */
    gboolean (*git)(const char *const *args, const int *fds, int *status, gpointer data,
                    GError **error);
    gpointer data;
    gboolean live; /* see below */
    int stamps;    /* if so, a file for the job's own use, the same each time and empty at first */
} CordonCollectOrder;

/*
 * Collects and stores all that the guest has made of the project. The workspace's earlier change
 * set is replaced only on success. An empty set is returned, not stored.
 *
 * Unless the set says that it is incomplete, each thing is in it or named as left behind, and all
 * of that would survive a power cut.
 *
 * A live set has only the files that nothing is writing, and no git work. It is judged like any
 * other, but lies apart from the pending one, and only until the next.
 */
CordonChanges *cordon_collect(const CordonCollectOrder *order, GError **error);
