/* Three-way merging of one file's text. */
#pragma once

#include "changes/merge.h"
#include "intake/task.h"

/* A CordonMergeLines. Fails only if git cannot be run. */
gboolean cordon_merge_lines(GBytes *base, GBytes *host, GBytes *guest, CordonMerge *outcome,
                            GBytes **result, GError **error);

/* Descriptors: the base's text, the host's, the guest's, the result. Gives {"outcome"}. */
gboolean cordon_task_merge(CordonTask *task, GError **error);
