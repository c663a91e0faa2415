/* Opening connections for the gateway, which cannot. All of this blocks. */
#pragma once

#include "policy/address.h"

#include <jansson.h>

/*
 * Resolves @host once, and dials only addresses that pass cordon_address_check() under @grant.
 * Returns: a socket, or -1. @refused says whether that check was the reason.
 */
int cordon_dial(const char *host, guint16 port, CordonGrant grant, gboolean *refused,
                GError **error);

/* @proxy is {"host", "port"}, or empty if the user's setting is of no use. */
int cordon_dial_proxy(const json_t *proxy, GError **error);

/*
 * The address check for a name that a proxy will dial. The proxy may pick any of its addresses, so
 * all must pass. A name that only the proxy can resolve is left to the proxy.
 */
gboolean cordon_proxy_check_name(const char *host, CordonGrant grant, gboolean *refused,
                                 GError **error);

/* Whether @no_proxy, a list as in that variable or NULL, covers this endpoint. */
gboolean cordon_proxy_is_bypassed(const char *no_proxy, const char *host, guint16 port);
