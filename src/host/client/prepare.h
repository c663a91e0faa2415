/* What the `prepare:` steps of a project depend on, and which steps a project may lack. */
#pragma once

#include "policy/policy.h"

/* Returns: the commit that `--from @ref` means in the project at @root, as a string. */
json_t *cordon_prepare_name_commit(const char *ref, const char *root, GError **error);

/* Returns: a digest of all in @project that the result of `prepare:` is taken to depend on. */
char *cordon_prepare_digest(const CordonPolicy *policy, const char *project, GError **error);

/* If a dependency folder of @project stays out of the guest, tells which `prepare:` to add. */
void cordon_prepare_suggest(const CordonPolicy *policy, const char *project);
