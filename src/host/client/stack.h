/* From a policy to all that its VM boots. */
#pragma once

#include "client/layer.h"

/*
 * Returns: (transfer full): the image, named or built, with what a trusted devcontainer.json adds
 * and then the layers of cordon_layer_stack(). @agent and @project may be NULL.
 */
CordonImage *cordon_stack(const CordonPolicy *policy, const CordonLayerRecipe *agent,
                          const char *project, GError **error);
