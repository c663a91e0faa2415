/* One HTTP/2 connection, to the guest or to a server. */
#pragma once

#include "gateway/http2/stream.h"
#include "gateway/link.h"

/* Runs on a thread of its own. The stream is closed when it returns. */
typedef void (*CordonStreamHandler)(CordonStream *stream, void *data);

/*
 * Serves the client on @link until it leaves, or if @once, until it has had an answer; and then
 * until every handler has returned. Returns: FALSE if the client broke a rule or a limit.
 */
gboolean cordon_http2_serve(CordonLink *link, gboolean once, CordonStreamHandler handler,
                            void *data, GError **error);

/* Starts a session with the server on @link, which must outlive it. */
CordonHttp2 *cordon_http2_connect(CordonLink *link, GError **error);
/* Whether the server takes further requests. */
gboolean cordon_http2_is_open(CordonHttp2 *session);
/* Returns: how many it takes at once, which it says within a round trip of the handshake. */
guint cordon_http2_wait_capacity(CordonHttp2 *session);
/* Every stream must have been closed. */
void cordon_http2_free(CordonHttp2 *session);
