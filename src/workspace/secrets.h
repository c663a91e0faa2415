/* Fetching the real values of a policy's secrets, on the host. */
#pragma once

#include <glib.h>
#include <jansson.h>

#include "policy/policy.h"

/*
 * Reads each secret from its variable, file or command. Call it in the process that has the user's
 * environment and terminal, and hand the result on over a socket, never in a file or an argument.
 * A process that has read a secret no longer dumps core.
 *
 * Returns: (transfer full): {NAME: value}, for cordon_network_configure().
 */
json_t *cordon_secrets_read(const CordonPolicy *policy, GError **error);
