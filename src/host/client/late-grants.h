/* The rules of a preset that cannot be known while settings are being read. */
#pragma once

#include "policy/policy.h"

/*
 * Adds to @policy, for the presets of @source: the registries of a default image that has only now
 * been built, and the host that each Cargo mirror names for its downloads. That may ask the mirror.
 */
gboolean cordon_late_grants_add(CordonPolicy *policy, const CordonPolicy *source, GError **error);

/* The same, as far as it is known without asking. */
gboolean cordon_late_grants_add_known(CordonPolicy *policy, const CordonPolicy *source);
