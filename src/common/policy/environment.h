/* How a devcontainer.json and a Dockerfile take their places in a policy. */
#pragma once

#include "policy/devcontainer.h"
#include "policy/policy.h"

/* What features may reach unasked. They do not see the project. */
#define CORDON_FEATURE_GRANTS "@apt", "@github", "@npm", "@pip", "@go", "@cargo"

/* Takes @file, which is stronger than the settings so far and weaker than those to come. */
void cordon_policy_take_devcontainer(CordonPolicy *policy, CordonDevcontainer *file);
/* Once all settings are in: decides what is left for that file to say, and reads the Dockerfile. */
gboolean cordon_policy_settle_environment(CordonPolicy *policy, GError **error);

/* Whether the guest's @port is to be forwarded for devcontainer.json, as no `publish` speaks of it.
 */
gboolean cordon_policy_forwards(const CordonPolicy *policy, guint16 port);

/* Returns: a list of escaped lines that say what the two make a run do. */
json_t *cordon_policy_describe_environment(const CordonPolicy *policy);
