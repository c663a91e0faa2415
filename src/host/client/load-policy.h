/* The policy for the project around the current folder. Its notices are told. */
#pragma once

#include "policy/policy.h"

CordonPolicy *cordon_load_policy_for_run(const CordonFlag *flags, GError **error);

/* For building images: with the settings of @file (may be NULL) instead of the project's. */
CordonPolicy *cordon_load_policy_for_build(const CordonFlag *flags, const char *file,
                                           GError **error);

void cordon_load_policy_tell(const CordonPolicy *policy);
