/* The rules that `cordon allow --save` keeps for a project. They lie outside it. */
#pragma once

#include "policy/policy.h"

/* Returns: {"allow", "deny"}, each an array of rules as text. */
json_t *cordon_saved_load(const char *project, GError **error);

/* Adds them to @policy; if @untrusted, only the denials. */
gboolean cordon_saved_apply(CordonPolicy *policy, gboolean untrusted, GError **error);

/* @kind is "allow" or "deny". A preset is kept by its name, since mirrors change. */
gboolean cordon_saved_add(const char *project, const char *kind, const char *rule, GError **error);

/* Of either kind. */
gboolean cordon_saved_forget(const char *project, const char *rule, GError **error);
