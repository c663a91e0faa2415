/* Finding the workspace that a command's optional NAME means. */
#pragma once

#include "cli/command.h"
#include "store/workspace.h"

CordonWorkspace *cordon_pending_find(const CordonArgs *args, CordonFind how, GError **error);
/* The same where the command has found its @name (nullable) by itself. */
CordonWorkspace *cordon_pending_find_named(const char *name, CordonFind how, GError **error);

/* Returns: the exit status of a command that has ended with @error: 1 for a conflict. */
int cordon_pending_status(GError *const *error);

/* After a refresh that set @unfinished or not: whether there is a set to work with all the same. */
gboolean cordon_pending_go_on(const CordonWorkspace *workspace, GError **unfinished,
                              GError **error);

/* As cordon_pending_status(), but a command that worked with part of the changes has failed. */
int cordon_pending_finish(GError **unfinished, GError **error);
