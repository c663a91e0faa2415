/* Getting a connection to the server: from the supervisor, through a proxy if need be, with TLS. */
#pragma once

#include "gateway/connection.h"
#include "gateway/http2/session.h"

typedef struct {
    CordonLink *link;
    CordonHttp2 *session;            /* if it speaks HTTP/2; then @link is not ours to use */
    gboolean proxied;                /* it is a proxy that takes plain HTTP requests */
    const char *proxy_authorization; /* or NULL */
    CordonBlanker *blanker; /* of the connection's keys and that login; NULL if it is not sent */
} CordonUpstream;

/* Returns: the upstream's host, and its port unless that goes without saying. */
char *cordon_upstream_authority(const CordonConnection *connection);

/* @http1: HTTP/2 is not tried. @refused tells a decision of the supervisor's from a failure. */
CordonUpstream *cordon_upstream_open(CordonConnection *connection, gboolean http1,
                                     gboolean *refused, GError **error);
void cordon_upstream_free(CordonUpstream *upstream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonUpstream, cordon_upstream_free)

/* Whether it can carry another request. An HTTP/1.1 connection must be idle. */
gboolean cordon_upstream_is_open(CordonUpstream *upstream);
/* Returns: (transfer none): what all that it sends must pass, or NULL. */
const CordonBlanker *cordon_upstream_blanker(const CordonUpstream *upstream,
                                             const CordonConnection *connection);
