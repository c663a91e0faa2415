/*
 * The guest or the server, as one exchange sees it: a message comes from it and one goes to it,
 * over an HTTP/1.1 connection or an HTTP/2 stream. The code that judges and forwards sees only
 * this.
 *
 * As with a link, nothing blocks except the calls that say they wait, and back pressure is the
 * caller's rule: read from one peer only while the other is drained.
 */
#pragma once

#include "gateway/http2/stream.h"
#include "gateway/link.h"

/* Has a @link or a @stream, and owns neither. */
typedef struct {
    CordonLink *link;
    CordonStream *stream;
    CordonFraming framing; /* of the message that is going to @link */
    gboolean finished;     /* that message has been queued to its end */
} CordonPeer;

/* Where a request is going. */
typedef struct {
    const char *authority;
    gboolean tls;
    gboolean proxied;                /* the peer is a proxy that takes plain HTTP requests */
    const char *proxy_authorization; /* or NULL */
} CordonAddressee;

typedef enum {
    CORDON_PEER_PRESENT,
    CORDON_PEER_LISTENING, /* it has closed its half of a plain connection */
    CORDON_PEER_GONE,
} CordonPresence;

/* Moves what has arrived into @http, up to the next change of stage. */
CordonRead cordon_peer_read(CordonPeer *peer, CordonHttp *http, GError **error);
/* The same, after waiting for something, @timeout_ms at most (-1: for ever). */
CordonRead cordon_peer_wait_read(CordonPeer *peer, CordonHttp *http, int timeout_ms,
                                 GError **error);
/* Waits for a whole head. FALSE with no error: the peer left without saying anything. */
gboolean cordon_peer_wait_head(CordonPeer *peer, CordonHttp *http, int timeout_ms, GError **error);
CordonPresence cordon_peer_presence(CordonPeer *peer);

void cordon_peer_queue_request(CordonPeer *peer, const CordonHttp *request,
                               const CordonAddressee *to);
/* @closing: an HTTP/1.1 connection will end after this one. */
void cordon_peer_queue_response(CordonPeer *peer, const CordonHttp *request,
                                const CordonHttp *response, gboolean closing);
void cordon_peer_queue_body(CordonPeer *peer, const guint8 *bytes, gsize size);
/* Ends the body, over HTTP/2 with the trailers of @message. */
void cordon_peer_queue_end(CordonPeer *peer, const CordonHttp *message);
/* Sends what it can. Returns: whether the peer is drained. */
gboolean cordon_peer_flush(CordonPeer *peer);
/* Whether nothing waits to be sent; true of a broken peer after a flush. */
gboolean cordon_peer_is_drained(const CordonPeer *peer);
/* Whether nothing more can be sent. */
gboolean cordon_peer_is_broken(const CordonPeer *peer);

/* Sends "100 Continue". Returns: FALSE, as does the next, if the peer is broken. */
gboolean cordon_peer_invite(CordonPeer *peer);
gboolean cordon_peer_wait_flushed(CordonPeer *peer);
/* Until either peer can send what it has queued, breaks, or has input that is wanted. */
void cordon_peer_wait_either(CordonPeer *one, gboolean read_one, CordonPeer *other,
                             gboolean read_other);
