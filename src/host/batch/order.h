/*
 * An order is a task with all that a process needs to run it, on any host. A batch writes its
 * orders to one file, and names each to its process by the offset: so that process reads one line
 * however many there are, and the user may edit the file of tasks meanwhile.
 */
#pragma once

#include "agent/profile.h"
#include "batch/task.h"
#include "policy/policy.h"

#include <stdio.h>

typedef struct {
    CordonBatchTask *task;
    char *file;    /* of tasks, where relative paths start */
    char *folder;  /* where the command starts, in its project */
    char *results; /* the batch's folder */
    gboolean on_cluster;
} CordonBatchOrder;

void cordon_batch_order_free(CordonBatchOrder *order);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonBatchOrder, cordon_batch_order_free)

/* A failure shows in ferror(). */
void cordon_batch_order_write(const CordonBatchOrder *order, FILE *orders);
CordonBatchOrder *cordon_batch_order_read(const char *orders, gint64 offset, GError **error);

/* What an order comes to under the user's and the project's settings. */
typedef struct {
    char *settings;
    CordonFlag flags[3];
    CordonPolicy *policy;       /* its cpus and memory are never 0 */
    CordonProfile *profile;     /* NULL for a command */
    const CordonAccess *access; /* nullable */
    gboolean discard;           /* the workspace goes, even with work that the results lack */
} CordonBatchTerms;

void cordon_batch_terms_clear(CordonBatchTerms *terms);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CordonBatchTerms, cordon_batch_terms_clear)

gboolean cordon_batch_terms_load(CordonBatchTerms *terms, const CordonBatchOrder *order,
                                 GError **error);
/* Fails for a missing key, image, commit or folder, with no machine started and no secret fetched.
 */
gboolean cordon_batch_terms_check(const CordonBatchTerms *terms, GError **error);
