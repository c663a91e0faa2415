/* What cordon asks about the commits of a change set. */
#pragma once

#include "intake/task.h"

/* Writes the new commits, oldest first, as "ID subject" lines. */
gboolean cordon_task_list_commits(CordonTask *task, GError **error);
/* {"path"}. Writes them with their patches, of that path alone unless it is null. */
gboolean cordon_task_show_commits(CordonTask *task, GError **error);
/*
 * {"unshown"}. Writes the paths that they change, sorted, each with a NUL; with that flag, only
 * those for which the set's own patch does not show what the guest's HEAD has.
 */
gboolean cordon_task_commit_paths(CordonTask *task, GError **error);
/* {"paths"}. Writes a byte for each tip: whether it changes one of those, or a submodule. */
gboolean cordon_task_tips_touch(CordonTask *task, GError **error);
/* Writes a line for each tip: the ref that an apply gave it, or would now. */
gboolean cordon_task_place_tips(CordonTask *task, GError **error);
/* {"home", "ancestor", "commit"}. Writes a byte: whether that is so in the host's repository. */
gboolean cordon_task_is_ancestor(CordonTask *task, GError **error);
