/* What `cordon sync` needs to know of the guest's project. See messages/streams.h for results. */
#pragma once

#include "intake/task.h"

/*
 * Descriptors: a COLLECT stream, a file for cordon_written_read(). Argument: "paths", with every
 * folder that is above one of them.
 */
gboolean cordon_task_written(CordonTask *task, GError **error);

/*
 * Descriptors: a GET stream, a file for the versions' bytes. Arguments: "paths", and "limits" with
 * the largest size wanted of each.
 */
gboolean cordon_task_versions(CordonTask *task, GError **error);

/*
 * Reads what data/sync-git.sh printed, and its errors, given its "status" and the "count" of refs.
 * Writes a CordonFollow for each to a third descriptor.
 */
gboolean cordon_task_followed(CordonTask *task, GError **error);
