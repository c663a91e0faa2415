/* One try at one task, in a process of its own. To cancel it is to kill that process. */
#pragma once

#include "batch/order.h"

/* Does nothing if the task has results. Fails only if none could be stored. */
gboolean cordon_batch_attempt(const CordonBatchOrder *order, GError **error);
