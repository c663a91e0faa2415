/* Settings that come as JSON, and count as flags. Unlike flags they can hold steps and maps. */
#pragma once

#include "policy/policy.h"

/* The name of a CordonFlag that no command line can give, whose value comes from the next. */
#define CORDON_FLAG_INLINE "inline settings"

/* Relative paths in the object @settings start at the folder of @file. */
char *cordon_inline_settings(const char *file, json_t *settings);

/* Returns: a copy of @value with its numbers and switches as the strings that they are read as. */
json_t *cordon_inline_spell(json_t *value);

gboolean cordon_inline_apply(CordonPolicy *policy, const char *value, GError **error);
