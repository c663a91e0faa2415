/* The ports of the host's loopback that lead into a workspace. */
#pragma once

#include "policy/policy.h"
#include "store/workspace.h"

/* Returns: an array of CordonPublish. */
GArray *cordon_forwards_list(const CordonWorkspace *workspace, GError **error);

/* Adds or removes each of the NULL-terminated @ports, which are as for --publish. */
gboolean cordon_forwards_change(CordonWorkspace *workspace, const char *const *ports,
                                gboolean remove, GError **error);
