/* Presets: the hosts a package tool needs, granted for fetching only. */
#pragma once

#include "policy/policy.h"

/* @name is without its "@". */
gboolean cordon_policy_add_preset(CordonPolicy *policy, const char *name, GError **error);

/* Returns: each with its "@". */
GStrv cordon_preset_names(void);
