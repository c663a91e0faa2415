/*
 * The first bytes say what the client speaks. A refused client is still taken through TLS and its
 * first request, because an HTTP error is the only way to show the reason to whoever reads its
 * output.
 */
#include "gateway/connection.h"

#include "base/error.h"
#include "base/message.h"
#include "gateway/exchange.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#define TLS_HANDSHAKE_RECORD 0x16
#define TEXT_MAX 400
/* How long a refused client has to speak first; it may be waiting for a greeting instead. */
#define WEB_PATIENCE_MS 30000
#define OTHER_PATIENCE_MS 1000

typedef enum {
    SPEAKS_NOTHING,
    SPEAKS_TLS,
    SPEAKS_HTTP,
    SPEAKS_OTHER
} Speech;

static void guard_login(CordonConnection *connection, const json_t *login)
{
    gboolean provider = cordon_gateway_provider_route(login, connection->host, connection->port) !=
                        CORDON_GATEWAY_REFUSE;
    const json_t *token;
    gsize i;

    connection->sieve = cordon_sieve_new();
    connection->takes_token = provider && connection->port != 80;
    if (provider && !connection->accepted)
        connection->accepted = g_array_copy(connection->keys);
    json_array_foreach (json_object_get(login, "tokens"), i, token) {
        CordonKey key = { .placeholder = json_string_value(token) };

        cordon_sieve_add(connection->sieve, key.placeholder);
        if (provider)
            g_array_append_val(connection->accepted, key);
    }
}

CordonConnection *cordon_connection_new(CordonGateway *gateway, const char *host, guint16 port,
                                        CordonGatewayRoute route, int stream, int line)
{
    CordonConnection *connection = g_new0(CordonConnection, 1);
    const char *model_key = cordon_json_string(gateway->settings, "model_key");
    const json_t *login = json_object_get(gateway->settings, "login");

    connection->gateway = gateway;
    connection->host = g_strdup(host);
    connection->port = port;
    connection->route = route;
    connection->line = line;
    connection->guest = cordon_link_new(stream);
    connection->keys = g_array_new(FALSE, FALSE, sizeof(CordonKey));
    if (route == CORDON_GATEWAY_INSPECT)
        cordon_gateway_find_keys(gateway, host, port, connection->keys);
    else if (route == CORDON_GATEWAY_BRIDGE && model_key)
        g_array_append_vals(connection->keys, &(CordonKey){ .value = model_key }, 1);
    if (connection->keys->len > 0) {
        connection->blanker = cordon_blanker_new(connection->keys);
        connection->accepted = g_array_copy(connection->keys);
    }
    if (login)
        guard_login(connection, login);
    return connection;
}

void cordon_connection_free(CordonConnection *connection)
{
    /* First, so that a client that reconnects at once is not counted twice. */
    close(connection->line);
    g_clear_pointer(&connection->upstream, cordon_link_free);
    cordon_link_free(connection->guest);
    g_clear_pointer(&connection->blanker, cordon_blanker_free);
    g_clear_pointer(&connection->sieve, cordon_sieve_free);
    g_clear_pointer(&connection->accepted, g_array_unref);
    g_array_unref(connection->keys);
    g_free(connection->proxy_authorization);
    g_free(connection->host);
    g_free(connection);
}

CordonSieve *cordon_connection_sieve(const CordonConnection *connection)
{
    /* The upstream speaks as the guest does, so this would cross the network in the clear. */
    gboolean plain = connection->route == CORDON_GATEWAY_INSPECT && connection->port == 443 &&
                     !connection->guest->tls;

    return connection->takes_token && !plain ? NULL : connection->sieve;
}

json_t *cordon_connection_entry(const CordonConnection *connection)
{
    return json_pack("{ss si ss}", "host", connection->host, "port", connection->port, "verdict",
                     "allowed");
}

void cordon_entry_set_text(json_t *entry, const char *key, const char *text)
{
    g_autofree char *cut = text ? g_utf8_make_valid(text, (gssize)strnlen(text, TEXT_MAX)) : NULL;

    if (cut)
        json_object_set_new(entry, key, json_string(cut));
}

void cordon_entry_deny(json_t *entry, const char *verdict, const char *reason, const char *rule)
{
    cordon_entry_set_text(entry, "verdict", verdict);
    cordon_entry_set_text(entry, "reason", reason);
    if (rule && strlen(rule) <= TEXT_MAX)
        cordon_entry_set_text(entry, "rule", rule);
}

gboolean cordon_parse_unread(CordonLink *link, CordonHttp *http, GError **error)
{
    gssize used = cordon_http_feed(http, link->unread, link->unread_size, error);

    if (used >= 0)
        cordon_link_consume(link, (gsize)used);
    return used >= 0;
}

gboolean cordon_read_head(CordonLink *link, CordonHttp *http, int timeout_ms, GError **error)
{
    for (gboolean begun = FALSE; http->stage == CORDON_HTTP_HEAD; begun = TRUE) {
        if (!cordon_link_wait_readable(link, timeout_ms))
            return begun && cordon_fail(error, "it ends within its head");
        if (!cordon_parse_unread(link, http, error))
            return FALSE;
    }
    return TRUE;
}

static void record(CordonConnection *connection, const char *verdict, const char *reason,
                   const char *rule)
{
    json_t *entry = cordon_connection_entry(connection);

    cordon_entry_deny(entry, verdict, reason, rule);
    cordon_gateway_record(connection->gateway, "connection", entry);
}

gboolean cordon_connection_announce(const CordonConnection *connection, const char *event,
                                    json_t *entry)
{
    g_auto(CordonMessage) reply = { 0 };
    json_t *request = json_pack("{ss ss sO}", "op", "record", "event", event, "fields", entry);

    return cordon_message_send(connection->line, request, NULL, 0, NULL) &&
           cordon_message_receive(connection->line, &reply, NULL) &&
           json_object_update(entry, reply.body) == 0;
}

static gboolean announce_allowed(const CordonConnection *connection)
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
    gsize letters = strspn(start, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    if (letters == 0 || g_str_has_prefix(start, "PRI *"))
        return SPEAKS_OTHER;
    return start[letters] == ' ' || start[letters] == '\0' ? SPEAKS_HTTP : SPEAKS_OTHER;
}

static void serve_requests(CordonConnection *connection)
{
    while (cordon_exchange_serve(connection))
        continue;
    g_clear_pointer(&connection->upstream, cordon_link_free);
    cordon_link_finish(connection->guest);
}

static void refuse(CordonConnection *connection)
{
    gboolean web = connection->port == 80 || connection->port == 443;
    Speech speech = listen_to_guest(connection->guest, web ? WEB_PATIENCE_MS : OTHER_PATIENCE_MS);
    gboolean tcp = speech == SPEAKS_OTHER || (speech == SPEAKS_NOTHING && !web);
    g_autofree char *rule =
        cordon_rule_suggest(connection->host, connection->port, tcp, NULL, NULL);

    if (cordon_gateway_denies(connection->gateway, connection->host, connection->port, NULL, NULL))
        record(connection, "refused", CORDON_DENIED_REASON, NULL);
    else
        record(connection, "refused", "no rule grants it", rule);
    if (speech == SPEAKS_HTTP ||
        (speech == SPEAKS_TLS && cordon_tls_accept(connection->gateway->authority,
                                                   connection->guest, connection->host, NULL)))
        serve_requests(connection);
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
    if (cordon_upstream_open(connection, &refused, &error))
        cordon_relay(connection);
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
        serve_requests(connection);
    }
}

void cordon_connection_serve(CordonConnection *connection)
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
