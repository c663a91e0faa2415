/* What a client's wishes leave of the server's policy. Nothing here adds to it. No I/O. */
#pragma once

#include "policy/policy.h"

/*
 * @wishes has "allow_internet_access" and "network": { "allowOut", "denyOut" }, each optional.
 * Fails for one that names an address, or allows a host that @server does not.
 */
gboolean cordon_narrow_check(const CordonPolicy *server, const json_t *wishes, GError **error);

/* Returns: a copy of @server with only what @wishes, once checked against any server, keep. */
CordonPolicy *cordon_narrow(const CordonPolicy *server, const json_t *wishes, GError **error);
