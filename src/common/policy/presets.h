/* Presets: the hosts a package tool needs, granted for fetching only. */
#pragma once

#include "policy/mirror.h"
#include "policy/policy.h"

/* @name is without its "@". */
gboolean cordon_policy_add_preset(CordonPolicy *policy, const char *name, GError **error);

/* Fails for a grant that is a preset's name without its "@", or has an "@" and names none. */
gboolean cordon_preset_check_spelling(const char *rule, GError **error);

/* Returns: each with its "@". */
GStrv cordon_preset_names(void);

/* For a preset that may have been added before the default image was built. */
gboolean cordon_presets_grant_again(CordonPolicy *policy, const CordonMirrors *mirrors,
                                    GError **error);

/*
 * What each preset would do here, for policy/suggest.h. Returns: [{"name", and lists of rules:
 * "grants"; "public", from which it may turn a guest's tools away; "places", its mirrors' paths}].
 */
json_t *cordon_presets_describe(void);
