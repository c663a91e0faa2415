/* What settings files hide, besides those of the project as they were when a run began. */
#pragma once

#include "policy/policy.h"

/* Applies `hide`, `deny` and `no-history` from each cordon.yaml in a folder above the project. */
gboolean cordon_policy_apply_outer_files(CordonPolicy *policy, GError **error);

/*
 * Returns: the patterns that cordon.yaml files and the user's entries hide in @folder, which is not
 * the project, written from that folder. @root is the work tree around it, or @folder itself.
 */
GPtrArray *cordon_policy_hide_of_folder(const char *folder, const char *root, GError **error);

/* Returns: a copy of @policy that also hides what the files say today. Only that has sources. */
CordonPolicy *cordon_policy_refresh_hide(const CordonPolicy *policy, GError **error);
