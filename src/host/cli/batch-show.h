/* What `cordon batch` shows: its progress on standard error, and a table on standard output. */
#pragma once

#include "base/notice.h"
#include "batch/batch.h"

typedef struct {
    const CordonBatch *batch;
    CordonListener listener;
    const CordonListener *outer;
    gboolean has_bar;
    gint64 began;
    guint ended, failed;
} CordonBatchMeter;

/* Until its end, it keeps the thread's notices clear of the bar. */
void cordon_batch_meter_begin(CordonBatchMeter *meter, const CordonBatch *batch);
void cordon_batch_meter_draw(const CordonBatchMeter *meter);
void cordon_batch_meter_count(CordonBatchMeter *meter, const char *name);
void cordon_batch_meter_end(const CordonBatchMeter *meter);

/* Returns: whether every task has passed. */
gboolean cordon_batch_show_table(const CordonBatch *batch);
