/* The file of tasks: JSON Lines, read a line at a time. */
#pragma once

#include "batch/task.h"

#include <stdio.h>

typedef struct {
    gboolean (*take)(const CordonBatchTask *task, gpointer data, GError **error);
    /* For each line that is no task, repeats a name, or that @take fails. @why is not escaped. */
    void (*complain)(guint line, const char *why, gpointer data);
    gpointer data;
} CordonBatchReader;

/* Returns: how many lines were bad. A failure to read shows in ferror(). */
guint cordon_batch_file_read(FILE *file, const CordonBatchReader *reader);
