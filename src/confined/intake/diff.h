/* Comparing the two sides of a change set. */
#pragma once

#include "intake/task.h"

/* Sets `added`, `removed` and `binary` on every file. Lay the set out first. */
gboolean cordon_diff_count_lines(CordonChanges *changes, const char *scratch, GError **error);

/*
 * {"binary"}. Writes each file's part of a git patch, in order, and then each rename's, which can
 * take the place of two of those. Each follows its size, as a guint64.
 */
gboolean cordon_task_diff(CordonTask *task, GError **error);
