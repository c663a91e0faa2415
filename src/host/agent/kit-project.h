/* What the user has for this one project: instructions that git ignores, and the agent's memory. */
#pragma once

#include "agent/kit.h"

/* Has the policy include those of the profile's `project-files` that git ignores. */
gboolean cordon_kit_add_project_files(CordonKit *kit, GError **error);

void cordon_kit_add_memory(CordonKit *kit);
