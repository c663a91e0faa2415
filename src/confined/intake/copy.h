/* What `cordon cp` takes out of a guest, as a change set that has only new sides. */
#pragma once

#include "intake/task.h"

/*
 * Descriptor: a GET stream. Arguments: the "name" that was asked for, the "target" that it becomes
 * in the set, and the "room" in bytes. Writes the set into its folder, and gives the rest of what
 * cordon_copy_result_read() takes. The code is CORDON_ERROR_EMPTY if the guest has no such name.
 */
gboolean cordon_task_copy(CordonTask *task, GError **error);
