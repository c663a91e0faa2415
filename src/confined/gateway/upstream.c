#include "gateway/upstream.h"

#include "base/error.h"
#include "base/message.h"
#include "gateway/peer.h"

#define PROXY_WAIT_MS 60000

typedef struct {
    const char *host;
    guint16 port;
    gboolean tls;
} Endpoint;

static Endpoint find_endpoint(const CordonConnection *connection)
{
    const json_t *server = json_object_get(connection->gateway->settings, "model_server");

    if (connection->route != CORDON_GATEWAY_BRIDGE)
        return (Endpoint){ connection->host, connection->port, connection->guest->tls != NULL };
    return (Endpoint){ cordon_json_string(server, "host"), (guint16)cordon_json_int(server, "port"),
                       cordon_json_bool(server, "tls") };
}

char *cordon_upstream_authority(const CordonConnection *connection)
{
    Endpoint endpoint = find_endpoint(connection);
    GString *authority = g_string_new(endpoint.host);

    if (strchr(endpoint.host, ':'))
        g_string_printf(authority, "[%s]", endpoint.host);
    if (endpoint.port != (endpoint.tls ? 443 : 80))
        g_string_append_printf(authority, ":%u", endpoint.port);
    return g_string_free(authority, FALSE);
}

static CordonUpstream *dial(CordonConnection *connection, gboolean *refused, GError **error)
{
    g_auto(CordonMessage) reply = { 0 };
    gboolean plain = connection->route == CORDON_GATEWAY_INSPECT && !connection->guest->tls;
    const char *login = cordon_json_string(connection->gateway->settings,
                                           plain ? "http_proxy_login" : "https_proxy_login");

    if (!cordon_connection_ask(connection, json_pack("{ss sb}", "op", "dial", "plain", plain),
                               &reply, error))
        return NULL;
    if (reply.n_fds != 1) {
        *refused = cordon_json_bool(reply.body, "refusal");
        cordon_fail(error, "%s", cordon_json_string(reply.body, "error"));
        return NULL;
    }
    CordonUpstream *upstream = g_new0(CordonUpstream, 1);
    upstream->link = cordon_link_new(g_steal_fd(&reply.fds[0]));
    upstream->proxied = cordon_json_bool(reply.body, "proxy");
    upstream->proxy_authorization = upstream->proxied ? login : NULL;
    return upstream;
}

static gboolean open_tunnel(const CordonConnection *connection, CordonUpstream *proxy,
                            GError **error)
{
    g_autoptr(GString) head = g_string_new(NULL);
    g_autoptr(CordonHttp) response = cordon_http_new_response(TRUE);
    CordonPeer peer = { .link = proxy->link };

    g_string_printf(head, "CONNECT %s:%u HTTP/1.1\r\nHost: %s:%u\r\n", connection->host,
                    connection->port, connection->host, connection->port);
    if (proxy->proxy_authorization)
        g_string_append_printf(head, "Proxy-Authorization: %s\r\n", proxy->proxy_authorization);
    g_string_append(head, "\r\n");
    cordon_link_queue(proxy->link, head->str, head->len);
    if (!cordon_peer_wait_flushed(&peer) ||
        !cordon_peer_wait_head(&peer, response, PROXY_WAIT_MS, NULL))
        return cordon_fail(error, "the host's proxy gave no HTTP answer");
    if (response->status / 100 != 2)
        return cordon_fail(error, "the host's proxy answered %u", response->status);
    proxy->proxied = FALSE;
    return TRUE;
}

/* A proxy's error pages, and its answer to TRACE, may quote the request that it was sent. */
static void blank_proxy_login(const CordonConnection *connection, CordonUpstream *proxy)
{
    const char *login = proxy->proxy_authorization + strlen("Basic ");
    g_autofree char *unpadded = g_strndup(login, strcspn(login, "="));

    proxy->blanker = cordon_blanker_new(connection->keys);
    cordon_blanker_add(proxy->blanker, unpadded);
}

static gboolean start_http2(CordonUpstream *upstream, GError **error)
{
    upstream->session = cordon_http2_connect(upstream->link, error);
    return upstream->session != NULL;
}

static gboolean start_tls(const CordonConnection *connection, CordonUpstream *upstream,
                          gboolean http1, GError **error)
{
    CordonLink *link = upstream->link;
    CordonOffer offer = http1               ? CORDON_OFFER_HTTP1
                        : connection->http2 ? CORDON_OFFER_HTTP2_FIRST
                                            : CORDON_OFFER_HTTP1_FIRST;

    /* Bytes from before the handshake would pass for the server's. */
    if (link->unread_size > 0)
        return cordon_fail(error, "the host's proxy sent data ahead of TLS");
    return cordon_tls_connect(connection->gateway->roots, link, find_endpoint(connection).host,
                              offer, error) &&
           (!cordon_tls_chose_http2(link) || start_http2(upstream, error));
}

CordonUpstream *cordon_upstream_open(CordonConnection *connection, gboolean http1,
                                     gboolean *refused, GError **error)
{
    gboolean tls = find_endpoint(connection).tls;

    *refused = FALSE;
    g_autoptr(CordonUpstream) upstream = dial(connection, refused, error);
    /* Without TLS, a server's first answer is the only way to learn what it speaks. */
    if (upstream && !tls && !http1 && connection->http2 &&
        connection->route == CORDON_GATEWAY_INSPECT) {
        if ((!upstream->proxied || open_tunnel(connection, upstream, NULL)) &&
            start_http2(upstream, NULL))
            return g_steal_pointer(&upstream);
        cordon_upstream_free(upstream);
        upstream = dial(connection, refused, error);
    }
    if (!upstream)
        return NULL;
    if (upstream->proxied && (tls || connection->route == CORDON_GATEWAY_RELAY) &&
        !open_tunnel(connection, upstream, error))
        return NULL;
    if (tls && !start_tls(connection, upstream, http1, error))
        return NULL;
    if (upstream->proxied && upstream->proxy_authorization)
        blank_proxy_login(connection, upstream);
    return g_steal_pointer(&upstream);
}

void cordon_upstream_free(CordonUpstream *upstream)
{
    g_clear_pointer(&upstream->session, cordon_http2_free);
    g_clear_pointer(&upstream->blanker, cordon_blanker_free);
    cordon_link_free(upstream->link);
    g_free(upstream);
}

gboolean cordon_upstream_is_open(CordonUpstream *upstream)
{
    CordonLink *link = upstream->link;

    if (upstream->session)
        return cordon_http2_is_open(upstream->session);
    return !cordon_link_fill(link) && !link->ended && !link->broken;
}

const CordonBlanker *cordon_upstream_blanker(const CordonUpstream *upstream,
                                             const CordonConnection *connection)
{
    return upstream->blanker ? upstream->blanker : connection->blanker;
}
