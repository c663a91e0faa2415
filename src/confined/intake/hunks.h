/* Taking one file's change apart. An edit is a run of changed lines, and a hunk has one or more. */
#pragma once

#include "intake/task.h"

/*
 * {"path"}. Writes for each hunk its number of edits and its text, and if it has several, then a
 * text for each. Numbers, and the size before each text, are a guint32.
 */
gboolean cordon_task_split(CordonTask *task, GError **error);

/*
 * {"path", "taken": a "y" or an "n" for each edit}. Writes the old side with the taken edits made.
 * The result is {"added", "removed"}: the lines of the others.
 */
gboolean cordon_task_join(CordonTask *task, GError **error);
