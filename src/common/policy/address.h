/* Whether a granted name may be dialled at the address it resolved to. No I/O. */
#pragma once

#include <glib.h>
#include <sys/socket.h>

/* How a name was granted, weakest first. */
typedef enum {
    CORDON_GRANT_NONE,
    CORDON_GRANT_WILDCARD, /* public addresses */
    CORDON_GRANT_EXACT,    /* private ranges too */
    CORDON_GRANT_PINNED,   /* the user gave the address: --resolve, --host-port */
} CordonGrant;

/*
 * Call on every address just before dialling it. @own holds the @n_own addresses of the host's
 * interfaces. The error says why not, and what would allow it.
 */
gboolean cordon_address_check(const struct sockaddr *address, CordonGrant grant,
                              const struct sockaddr_storage *own, gsize n_own, GError **error);
