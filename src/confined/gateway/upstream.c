#include "gateway/upstream.h"

#include "base/error.h"
#include "base/message.h"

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

static CordonLink *dial(CordonConnection *connection, gboolean *refused, GError **error)
{
    g_auto(CordonMessage) reply = { 0 };
    gboolean plain = connection->route == CORDON_GATEWAY_INSPECT && !connection->guest->tls;
    const char *login = cordon_json_string(connection->gateway->settings,
                                           plain ? "http_proxy_login" : "https_proxy_login");

    if (!cordon_message_send(connection->line, json_pack("{ss sb}", "op", "dial", "plain", plain),
                             NULL, 0, error) ||
        !cordon_message_receive(connection->line, &reply, error))
        return NULL;
    if (reply.n_fds != 1) {
        *refused = cordon_json_bool(reply.body, "refusal");
        cordon_fail(error, "%s", cordon_json_string(reply.body, "error"));
        return NULL;
    }
    connection->proxied = cordon_json_bool(reply.body, "proxy");
    g_free(connection->proxy_authorization);
    connection->proxy_authorization = connection->proxied ? g_strdup(login) : NULL;
    return cordon_link_new(g_steal_fd(&reply.fds[0]));
}

static gboolean open_tunnel(CordonConnection *connection, CordonLink *proxy, GError **error)
{
    g_autoptr(GString) head = g_string_new(NULL);
    g_autoptr(CordonHttp) response = cordon_http_new_response(TRUE);

    g_string_printf(head, "CONNECT %s:%u HTTP/1.1\r\nHost: %s:%u\r\n", connection->host,
                    connection->port, connection->host, connection->port);
    if (connection->proxy_authorization)
        g_string_append_printf(head, "Proxy-Authorization: %s\r\n",
                               connection->proxy_authorization);
    g_string_append(head, "\r\n");
    cordon_link_queue(proxy, head->str, head->len);
    if (!cordon_link_wait_flushed(proxy) || !cordon_read_head(proxy, response, PROXY_WAIT_MS, NULL))
        return cordon_fail(error, "the host's proxy gave no HTTP answer");
    if (response->status / 100 != 2)
        return cordon_fail(error, "the host's proxy answered %u", response->status);
    connection->proxied = FALSE;
    return TRUE;
}

/* A proxy's error pages, and its answer to TRACE, may quote the request that it was sent. */
static void blank_proxy_login(CordonConnection *connection)
{
    const char *login = connection->proxy_authorization + strlen("Basic ");
    g_autofree char *unpadded = g_strndup(login, strcspn(login, "="));

    if (!connection->blanker)
        connection->blanker = cordon_blanker_new(connection->keys);
    cordon_blanker_add(connection->blanker, unpadded);
}

gboolean cordon_upstream_open(CordonConnection *connection, gboolean *refused, GError **error)
{
    Endpoint endpoint = find_endpoint(connection);

    *refused = FALSE;
    g_autoptr(CordonLink) link = dial(connection, refused, error);
    if (!link)
        return FALSE;
    if (connection->proxied && (endpoint.tls || connection->route == CORDON_GATEWAY_RELAY) &&
        !open_tunnel(connection, link, error))
        return FALSE;
    /* Bytes from before the handshake would pass for the server's. */
    if (endpoint.tls && link->unread_size > 0)
        return cordon_fail(error, "the host's proxy sent data ahead of TLS");
    if (endpoint.tls && !cordon_tls_connect(connection->gateway->roots, link, endpoint.host, error))
        return FALSE;
    if (connection->proxied && connection->proxy_authorization)
        blank_proxy_login(connection);
    connection->upstream = g_steal_pointer(&link);
    return TRUE;
}
