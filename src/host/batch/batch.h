/* A batch: its tasks, checked and compared with the results that are there, for an engine to run.
 */
#pragma once

#include "os/os.h"

#include <glib.h>

/* cordon's own commands: one runs an order, and one a share of them on a node. */
#define CORDON_BATCH_TASK_COMMAND "batch-task"
#define CORDON_BATCH_SHARE_COMMAND "batch-share"

/* All that is remembered of a task. */
typedef struct {
    char *name;
    gint64 offset;        /* of its order */
    CordonAllowance need; /* of the host, for its guest and the processes around that */
    gboolean due;         /* it has yet to be run */
    gboolean stale;       /* it has results that do not count */
} CordonBatchEntry;

typedef struct {
    char *results; /* absolute, with no link in it */
    char *orders;
    GArray *entries; /* CordonBatchEntry, in the file's order */
    guint n_due;     /* at first */
    guint n_edited;  /* of those, how many had finished as another line */
    gboolean is_new; /* this batch made the folder */
    int claim;
} CordonBatch;

/* Makes the folder @results if need be, and claims it. */
CordonBatch *cordon_batch_open(const char *results, GError **error);
void cordon_batch_free(CordonBatch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonBatch, cordon_batch_free)

/* Reads the tasks of @file. Tells of each bad line, and then fails with no result touched. */
gboolean cordon_batch_plan(CordonBatch *batch, const char *file, gboolean on_cluster,
                           GError **error);

typedef enum {
    CORDON_BATCH_GO_ON,
    CORDON_BATCH_CANCEL,
    CORDON_BATCH_LEAVE, /* what can go on without this process does */
} CordonBatchWish;

/* How an engine is followed. */
typedef struct {
    void (*ended)(const CordonBatchEntry *entry, gpointer data);
    /* Called about once a second, and as soon as @wake is readable. */
    CordonBatchWish (*tick)(gpointer data);
    int wake;
    gpointer data;
} CordonBatchWatcher;

/* Starts the process for one order. @env is nullable; @alive (or -1) stays open until it ends. */
GPid cordon_batch_spawn(const char *orders, gint64 offset, const char *const *env, int alive,
                        GError **error);
