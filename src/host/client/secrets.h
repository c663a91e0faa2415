/* What the network needs from the user's own session: secrets, proxies, CAs, the model server. */
#pragma once

#include <glib.h>
#include <jansson.h>

#include "policy/policy.h"

/*
 * Reads each secret from its variable, file or command. Call it in the process that has the user's
 * environment and terminal, and hand the result on over a socket, never in a file or an argument.
 *
 * Returns: (transfer full), for cordon_network_configure(): {"values": {NAME: value}, "model_key",
 * "model_server", "proxy": {"http", "https", "none"}, "ca": {"file", "folders", "extra": [paths]}}.
 * A session that is given a login adds "login".
 */
json_t *cordon_secrets_read(const CordonPolicy *policy, GError **error);

/* Whether @secrets has something that must not reach a core dump. */
gboolean cordon_secrets_are_private(const json_t *secrets);

/* Keeps this process out of core dumps and away from debuggers. */
void cordon_secrets_protect_process(void);
