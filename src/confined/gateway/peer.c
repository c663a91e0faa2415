#include "gateway/peer.h"

#include "base/error.h"
#include "http/fields.h"
#include "os/os.h"

static struct pollfd watch(const CordonPeer *peer, gboolean reading)
{
    if (peer->stream)
        return (struct pollfd){ .fd = cordon_stream_watch(peer->stream), .events = POLLIN };
    return cordon_link_watch(peer->link, reading && peer->link->unread_size == 0);
}

static void notice(CordonPeer *peer, const struct pollfd *watched)
{
    if (peer->stream)
        cordon_stream_notice(peer->stream);
    else
        cordon_link_notice(peer->link, watched);
}

/* Returns: FALSE if the time ran out. */
static gboolean wait_for(CordonPeer *peer, gboolean reading, int timeout_ms)
{
    struct pollfd watched = watch(peer, reading);
    int ready = cordon_os_poll(&watched, 1, timeout_ms);

    notice(peer, &watched);
    return ready != 0;
}

void cordon_peer_wait_either(CordonPeer *one, gboolean read_one, CordonPeer *other,
                             gboolean read_other)
{
    struct pollfd watched[] = { watch(one, read_one), watch(other, read_other) };

    cordon_os_poll(watched, G_N_ELEMENTS(watched), -1);
    notice(one, &watched[0]);
    notice(other, &watched[1]);
}

CordonRead cordon_peer_read(CordonPeer *peer, CordonHttp *http, GError **error)
{
    CordonLink *link = peer->link;

    if (peer->stream)
        return cordon_stream_read(peer->stream, http, error);
    if (!cordon_link_fill(link))
        return link->ended ? CORDON_READ_ENDED : CORDON_READ_NOTHING;

    gssize used = cordon_http_feed(http, link->unread, link->unread_size, error);
    if (used < 0)
        return CORDON_READ_MALFORMED;
    cordon_link_consume(link, (gsize)used);
    return CORDON_READ_SOME;
}

CordonRead cordon_peer_wait_read(CordonPeer *peer, CordonHttp *http, int timeout_ms, GError **error)
{
    CordonRead result;

    do
        result = cordon_peer_read(peer, http, error);
    while (result == CORDON_READ_NOTHING && wait_for(peer, TRUE, timeout_ms));
    return result;
}

gboolean cordon_peer_wait_head(CordonPeer *peer, CordonHttp *http, int timeout_ms, GError **error)
{
    for (gboolean begun = FALSE; http->stage == CORDON_HTTP_HEAD; begun = TRUE) {
        CordonRead result = cordon_peer_wait_read(peer, http, timeout_ms, error);

        if (result == CORDON_READ_MALFORMED)
            return FALSE;
        if (result != CORDON_READ_SOME)
            return begun && cordon_fail(error, "it ends within its head");
    }
    return TRUE;
}

CordonPresence cordon_peer_presence(CordonPeer *peer)
{
    if (cordon_peer_is_broken(peer))
        return CORDON_PEER_GONE;
    if (peer->stream || cordon_link_fill(peer->link) || !peer->link->ended)
        return CORDON_PEER_PRESENT;
    return peer->link->tls ? CORDON_PEER_GONE : CORDON_PEER_LISTENING;
}

void cordon_peer_queue_request(CordonPeer *peer, const CordonHttp *request,
                               const CordonAddressee *to)
{
    if (peer->stream) {
        cordon_stream_queue_head(peer->stream,
                                 cordon_fields_of_request(request, to->authority, to->tls));
        return;
    }
    g_autoptr(GString) head = g_string_new(NULL);
    peer->framing = request->framing;
    g_string_printf(head, "%s %s%s%s HTTP/1.1\r\nHost: %s\r\n", request->method,
                    to->proxied ? "http://" : "", to->proxied ? to->authority : "",
                    request->text->str, to->authority);
    cordon_http_write_headers(request, peer->framing, head);
    if (to->proxied && to->proxy_authorization)
        g_string_append_printf(head, "Proxy-Authorization: %s\r\n", to->proxy_authorization);
    g_string_append(head, "\r\n");
    cordon_link_queue(peer->link, head->str, head->len);
}

void cordon_peer_queue_response(CordonPeer *peer, const CordonHttp *request,
                                const CordonHttp *response, gboolean closing)
{
    if (peer->stream) {
        cordon_stream_queue_head(peer->stream, cordon_fields_of_response(response));
        return;
    }
    g_autoptr(GString) head = g_string_new(NULL);
    if (response->framing == CORDON_FRAMING_LENGTH)
        peer->framing = CORDON_FRAMING_LENGTH;
    else if (!cordon_http_forbids_body(response) && !request->old_version)
        peer->framing = CORDON_FRAMING_CHUNKED;
    g_string_printf(head, "HTTP/1.1 %u %s\r\n", response->status, response->text->str);
    cordon_http_write_headers(response, peer->framing, head);
    g_string_append(head, closing ? "Connection: close\r\n\r\n" : "\r\n");
    cordon_link_queue(peer->link, head->str, head->len);
}

void cordon_peer_queue_body(CordonPeer *peer, const guint8 *bytes, gsize size)
{
    if (peer->stream)
        cordon_stream_queue_body(peer->stream, bytes, size);
    else
        cordon_http_write_body(peer->link->queue, peer->framing, bytes, size, FALSE);
}

void cordon_peer_queue_end(CordonPeer *peer, const CordonHttp *message)
{
    peer->finished = TRUE;
    if (peer->stream)
        cordon_stream_queue_end(peer->stream, cordon_fields_of_trailers(message));
    else
        cordon_http_write_body(peer->link->queue, peer->framing, NULL, 0, TRUE);
}

gboolean cordon_peer_flush(CordonPeer *peer)
{
    if (!peer->stream)
        return cordon_link_flush(peer->link);
    cordon_stream_flush(peer->stream);
    return cordon_stream_is_drained(peer->stream);
}

gboolean cordon_peer_is_drained(const CordonPeer *peer)
{
    return peer->stream ? cordon_stream_is_drained(peer->stream) : peer->link->queue->len == 0;
}

gboolean cordon_peer_is_broken(const CordonPeer *peer)
{
    return peer->stream ? cordon_stream_is_broken(peer->stream) : peer->link->broken;
}

gboolean cordon_peer_invite(CordonPeer *peer)
{
    static const char go_on[] = "HTTP/1.1 100 Continue\r\n\r\n";

    if (peer->stream)
        cordon_stream_invite(peer->stream);
    else
        cordon_link_queue(peer->link, go_on, strlen(go_on));
    return cordon_peer_wait_flushed(peer);
}

gboolean cordon_peer_wait_flushed(CordonPeer *peer)
{
    while (!cordon_peer_flush(peer))
        wait_for(peer, FALSE, -1);
    return !cordon_peer_is_broken(peer);
}
