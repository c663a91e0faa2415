/* Listens for a task, which nobody watches: to notices, and to the steps that build its image. */
#pragma once

#include "base/json.h"

typedef struct CordonBatchLog CordonBatchLog;

/* Becomes the calling thread's listener. */
CordonBatchLog *cordon_batch_log_begin(GError **error);
/* Frees @log, and sets "notices" in @result. Returns: the end of what the steps wrote. */
GBytes *cordon_batch_log_end(CordonBatchLog *log, json_t *result);
