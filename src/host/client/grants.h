/* Granting a workspace more of the network while it runs. */
#pragma once

#include "store/workspace.h"

/* Each of the NULL-terminated @rules is as for --allow. Tells of each grant as it is made. */
gboolean cordon_grants_add(const CordonWorkspace *workspace, const char *const *rules,
                           GError **error);
