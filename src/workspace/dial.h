/* Opening connections for the gateway, which cannot. All of this blocks. */
#pragma once

#include "policy/address.h"

/*
 * Resolves @host once, and dials only addresses that pass cordon_address_check() under @grant.
 * Returns: a socket, or -1. @refused says whether that check was the reason.
 */
int cordon_dial(const char *host, guint16 port, CordonGrant grant, gboolean *refused,
                GError **error);

/* Dials the proxy at @url. @authorization becomes a Proxy-Authorization value, or NULL. */
int cordon_dial_proxy(const char *url, char **authorization, GError **error);

/* Whether @no_proxy, a list as in that variable or NULL, covers this endpoint. */
gboolean cordon_proxy_is_bypassed(const char *no_proxy, const char *host, guint16 port);
