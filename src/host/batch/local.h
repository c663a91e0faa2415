/* The engine that runs tasks on this host, in the file's order. */
#pragma once

#include "batch/batch.h"

/* Returns: how many of the tasks that are due fit at once, going by the first of them. */
guint cordon_batch_local_width(const CordonBatch *batch);

/* Runs @jobs at once, or if that is 0, as many as this process's allowance has room for. */
gboolean cordon_batch_local_run(const CordonBatch *batch, guint jobs,
                                const CordonBatchWatcher *watcher, GError **error);
