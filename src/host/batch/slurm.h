/*
 * The engine that leaves scheduling to Slurm: a job array for each size of task. An element runs a
 * share of the tasks in turn, which is one task unless there are more than an array can hold. The
 * arrays need nothing more of the process that submitted them, which only watches the results.
 */
#pragma once

#include "batch/batch.h"

/* Sets @name if an earlier batch has left jobs at work in the same folder; waits for those. */
gboolean cordon_batch_slurm_find_earlier(const CordonBatch *batch, char **name, GError **error);
gboolean cordon_batch_slurm_await(const CordonBatch *batch, const char *name,
                                  const CordonBatchWatcher *watcher, GError **error);

/* Has Slurm run at most @jobs at once, unless that is 0. */
gboolean cordon_batch_slurm_run(const CordonBatch *batch, guint jobs,
                                const CordonBatchWatcher *watcher, GError **error);

/* On a node: runs the orders at @offsets, given the @pad from the job's script. */
gboolean cordon_batch_slurm_run_share(const char *orders, const char *const *offsets,
                                      const char *pad, GError **error);
