/*
 * The first bytes say what the client speaks. A refused client is still taken through TLS and its
 * first request, because an HTTP error is the only way to show the reason to whoever reads its
 * output.
 */
#include "gateway/serve.h"

#include "base/json.h"
#include "gateway/judge.h"
#include "gateway/relay.h"

#include <poll.h>
#include <sys/socket.h>

#define TLS_HANDSHAKE_RECORD 0x16
/* How long a refused client has to speak first; it may be waiting for a greeting instead. */
#define WEB_PATIENCE_MS 30000
#define OTHER_PATIENCE_MS 1000

typedef enum {
    SPEAKS_NOTHING,
    SPEAKS_TLS,
    SPEAKS_HTTP,
    SPEAKS_HTTP2,
    SPEAKS_OTHER
} Speech;

typedef struct {
    CordonConnection *connection;
    CordonPool *pool;
} Service;

static void record(CordonConnection *connection, const char *verdict, const char *reason,
                   const char *rule)
{
    json_t *entry = cordon_connection_entry(connection);

    cordon_entry_deny(entry, verdict, reason, rule);
    cordon_gateway_record(connection->gateway, "connection", entry);
}

static gboolean announce_allowed(CordonConnection *connection)
{
    g_autoptr(json_t) entry = cordon_connection_entry(connection);

    return cordon_connection_announce(connection, "connection", entry);
}

static Speech listen_to_guest(CordonLink *guest, int timeout_ms)
{
    char start[16] = "";

    if (!cordon_link_wait(guest, POLLIN, timeout_ms) ||
        recv(guest->fd, start, sizeof start - 1, MSG_PEEK) <= 0)
        return SPEAKS_NOTHING;
    if (start[0] == TLS_HANDSHAKE_RECORD)
        return SPEAKS_TLS;
    if (g_str_has_prefix(start, "PRI *"))
        return SPEAKS_HTTP2;
    gsize letters = strspn(start, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    if (letters == 0)
        return SPEAKS_OTHER;
    return start[letters] == ' ' || start[letters] == '\0' ? SPEAKS_HTTP : SPEAKS_OTHER;
}

static void serve_stream(CordonStream *stream, void *data)
{
    const Service *service = data;

    cordon_judge_request(service->connection, service->pool, &(CordonPeer){ .stream = stream });
}

static void serve_http2(CordonConnection *connection, CordonPool *pool)
{
    g_autoptr(GError) error = NULL;
    /* Only a new connection can profit from a grant, and a client would keep this one for hours. */
    gboolean once = connection->route == CORDON_GATEWAY_REFUSE;

    if (cordon_http2_serve(connection->guest, once, serve_stream, &(Service){ connection, pool },
                           &error))
        return;
    g_prefix_error(&error, "its HTTP/2 was cut off: ");
    record(connection, "refused", error->message, NULL);
}

static void serve_requests(CordonConnection *connection, Speech speech)
{
    CordonPool *pool = cordon_pool_new(connection);

    connection->http2 = speech == SPEAKS_HTTP2 ||
                        (speech == SPEAKS_TLS && cordon_tls_chose_http2(connection->guest));
    if (connection->http2) {
        serve_http2(connection, pool);
    } else {
        while (cordon_judge_request(connection, pool, &(CordonPeer){ .link = connection->guest }))
            continue;
    }
    cordon_pool_free(pool);
    cordon_link_finish(connection->guest);
}

static void refuse(CordonConnection *connection)
{
    gboolean web = connection->port == 80 || connection->port == 443;
    Speech speech = listen_to_guest(connection->guest, web ? WEB_PATIENCE_MS : OTHER_PATIENCE_MS);
    gboolean tcp = speech == SPEAKS_OTHER || (speech == SPEAKS_NOTHING && !web);
    g_autofree char *rule =
        tcp ? cordon_rule_suggest(connection->host, connection->port, TRUE, NULL, NULL)
            : cordon_gateway_suggest(connection->gateway, connection->host, connection->port, NULL,
                                     NULL);

    /* Whether a preset helps, and which, depends on the request, so the entry waits for that. */
    if (rule[0] != '@')
        cordon_connection_record_ungranted(connection, rule);
    if (speech == SPEAKS_HTTP || speech == SPEAKS_HTTP2 ||
        (speech == SPEAKS_TLS && cordon_tls_accept(connection->gateway->authority,
                                                   connection->guest, connection->host, NULL)))
        serve_requests(connection, speech);
    cordon_connection_record_ungranted(connection, rule);
}

static void relay(CordonConnection *connection)
{
    g_autoptr(GError) error = NULL;
    gboolean refused = TRUE;

    /* Under a wildcard the name itself carries data out. */
    if (!cordon_gateway_spend(connection->gateway, CORDON_COUNT_REQUESTS, 1, &error) ||
        !cordon_gateway_spend(connection->gateway, CORDON_COUNT_UPLOADED, strlen(connection->host),
                              &error)) {
        record(connection, "refused", error->message, NULL);
        return;
    }
    if (!announce_allowed(connection))
        return;
    g_autoptr(CordonUpstream) upstream = cordon_upstream_open(connection, TRUE, &refused, &error);
    if (upstream)
        cordon_relay(connection, upstream);
    else
        record(connection, refused ? "refused" : "failed", error->message, NULL);
}

static gboolean accept_tls(CordonConnection *connection)
{
    g_autoptr(GError) error = NULL;
    CordonLink *guest = connection->guest;
    gboolean accepted =
        cordon_tls_accept(connection->gateway->authority, guest, connection->host, &error);

    connection->misnamed = guest->tls && !cordon_tls_names_host(guest, connection->host);
    if (!accepted && connection->misnamed)
        record(connection, "refused", "the TLS handshake names another host, or none", NULL);
    else if (!accepted)
        record(connection, "failed", error->message, NULL);
    return accepted;
}

static void inspect(CordonConnection *connection)
{
    Speech speech = listen_to_guest(connection->guest, -1);

    if (speech == SPEAKS_OTHER) {
        g_autofree char *rule =
            cordon_rule_suggest(connection->host, connection->port, TRUE, NULL, NULL);
        record(connection, "refused", "it is granted for HTTP only",
               connection->accepted || connection->route == CORDON_GATEWAY_BRIDGE ? NULL : rule);
    } else if ((speech != SPEAKS_TLS || accept_tls(connection)) && announce_allowed(connection)) {
        serve_requests(connection, speech);
    }
}

void cordon_serve_connection(CordonConnection *connection)
{
    if (connection->route == CORDON_GATEWAY_RELAY && connection->sieve &&
        cordon_sieve_finds_in_text(connection->sieve, connection->host))
        record(connection, "refused", CORDON_SIEVE_REASON, NULL);
    else if (connection->route == CORDON_GATEWAY_RELAY)
        relay(connection);
    else if (connection->route == CORDON_GATEWAY_INSPECT ||
             connection->route == CORDON_GATEWAY_BRIDGE)
        inspect(connection);
    else
        refuse(connection);
}
