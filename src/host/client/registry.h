/*
 * What a trusted file names in a registry. This host fetches it, once, as `cordon image pull`
 * does: with skopeo's settings and logins, none of which enter a guest.
 */
#pragma once

#include "image/image.h"
#include "policy/features.h"
#include "policy/policy.h"

/* Opens the image called @reference, pulling it if there is none. */
CordonImage *cordon_registry_image(const CordonPolicy *policy, const char *reference,
                                   GError **error);

/* Describes each of @features that is a registry's, and adds those that they depend on. */
gboolean cordon_registry_features(const CordonPolicy *policy, GPtrArray *features, GError **error);
