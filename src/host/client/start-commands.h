/*
 * What a devcontainer.json has done when a workspace starts. As in an editor, a failure is told and
 * the workspace is there all the same. Both return FALSE only if cordon or the machine failed.
 */
#pragma once

#include "client/session.h"

/* For a new workspace: forwards its ports, and runs the commands. */
gboolean cordon_start_commands_begin(const CordonSession *session, GError **error);
/* Runs its features' entrypoints and then postStartCommand. */
gboolean cordon_start_commands_run(const CordonSession *session, GError **error);
