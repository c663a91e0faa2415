/* Finding the workspace that a command's optional NAME means. */
#pragma once

#include "cli/command.h"
#include "store/workspace.h"

CordonWorkspace *cordon_pending_find(const CordonArgs *args, CordonFind how, GError **error);

/* Returns: the exit status of a command that has ended with @error: 1 for a conflict. */
int cordon_pending_status(GError *const *error);
