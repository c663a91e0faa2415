/* What to grant, so that a refused request would pass. No I/O, so the gateway can use it. */
#pragma once

#include "policy/policy.h"

/*
 * @presets is from cordon_presets_describe(), or NULL. @method and @target are both NULL if no
 * request has been read.
 * Returns: an argument for `cordon allow`: the preset that covers it, or else a rule.
 */
char *cordon_suggest_grant(const CordonPolicy *policy, const json_t *presets, const char *host,
                           guint16 port, const char *method, const char *target);
