/* Finding the host's model server. Runs on the host side, before the guest can send anything. */
#pragma once

#include "policy/policy.h"

/*
 * Finds the server that has policy->local_models (call only if there are any). Returns: the
 * description that messages/probe.h defines.
 *
 * @key, the value of policy->model_key or NULL, is sent as a Bearer token and is not in the result.
 */
json_t *cordon_model_server_find(const CordonPolicy *policy, const char *key, GError **error);

/* Returns: a warning if a model's context is too small for a coding agent, else NULL. */
char *cordon_model_server_context_warning(const json_t *server);
