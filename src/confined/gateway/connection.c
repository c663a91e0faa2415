#include "gateway/connection.h"

#include "base/mutex.h"

#include <unistd.h>

#define TEXT_MAX 400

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
    g_mutex_init(&connection->line_lock);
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
    g_mutex_clear(&connection->line_lock);
    cordon_link_free(connection->guest);
    g_clear_pointer(&connection->blanker, cordon_blanker_free);
    g_clear_pointer(&connection->sieve, cordon_sieve_free);
    g_clear_pointer(&connection->accepted, g_array_unref);
    g_array_unref(connection->keys);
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

void cordon_connection_record_ungranted(CordonConnection *connection, const char *rule)
{
    if (!g_atomic_int_compare_and_exchange(&connection->refusal_recorded, FALSE, TRUE))
        return;

    json_t *entry = cordon_connection_entry(connection);
    if (cordon_gateway_denies(connection->gateway, connection->host, connection->port, NULL, NULL))
        cordon_entry_deny(entry, "refused", CORDON_DENIED_REASON, NULL);
    else
        cordon_entry_deny(entry, "refused", "no rule grants it", rule);
    cordon_gateway_record(connection->gateway, "connection", entry);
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

gboolean cordon_connection_ask(CordonConnection *connection, json_t *question,
                               CordonMessage *answer, GError **error)
{
    CORDON_HOLD(&connection->line_lock);

    return cordon_message_send(connection->line, question, NULL, 0, error) &&
           cordon_message_receive(connection->line, answer, error);
}

gboolean cordon_connection_announce(CordonConnection *connection, const char *event, json_t *entry)
{
    g_auto(CordonMessage) reply = { 0 };
    json_t *request = json_pack("{ss ss sO}", "op", "record", "event", event, "fields", entry);

    return cordon_connection_ask(connection, request, &reply, NULL) &&
           json_object_update(entry, reply.body) == 0;
}
