/* A task's work, as files that need no cordon to use them. The guest's bytes are only copied. */
#pragma once

#include "changes/changes.h"
#include "store/workspace.h"

/* Returns: the "changes" of a task's result, for @changes (nullable). */
json_t *cordon_batch_describe_changes(const CordonChanges *changes);

/* Writes changes.patch, and what else there is of @workspace and its @changes (nullable). */
gboolean cordon_batch_export(const CordonWorkspace *workspace, const CordonChanges *changes,
                             const char *folder, GError **error);

/* Whether those files hold all of @changes (nullable). */
gboolean cordon_batch_export_is_whole(const CordonChanges *changes);
