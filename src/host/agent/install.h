/* An agent's layer. */
#pragma once

#include "agent/profile.h"
#include "image/image.h"
#include "policy/policy.h"

/* Returns: all that a run under @policy boots, installing the agent first if need be. */
CordonImage *cordon_agent_image(const CordonProfile *profile, const CordonPolicy *policy,
                                GError **error);

/* Installs the agent called @name ahead of use; with @afresh, even if it is installed. */
gboolean cordon_agent_fetch(const char *name, const CordonPolicy *policy, gboolean afresh,
                            GError **error);
