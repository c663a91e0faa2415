/* Readying a granted request for its server, and finding the connection that carries it. */
#include "gateway/forward.h"

#include "base/json.h"
#include "gateway/grpc.h"
#include "gateway/transfer.h"

#define ATTEMPTS_MAX 3

static void swap_secrets(CordonExchange *exchange)
{
    const CordonConnection *connection = exchange->connection;
    const GArray *keys = connection->keys;
    CordonHttp *request = exchange->request;
    g_autoptr(json_t) used = json_array();

    for (guint i = 0; i < keys->len; i++) {
        const CordonKey *key = &g_array_index(keys, CordonKey, i);
        if (cordon_gateway_lets_key_go(connection->gateway, key->name,
                                       connection->guest->tls != NULL, request->method,
                                       request->text->str) &&
            cordon_credentials_swap(request, key))
            json_array_append_new(used, json_string(key->name));
    }
    if (json_array_size(used) > 0)
        json_object_set(exchange->entry, "secrets", used);
}

/* The model server gets no header of the guest's. */
static void address_to_model_server(CordonExchange *exchange)
{
    CordonHttp *request = exchange->request;
    const char *key = cordon_json_string(exchange->connection->gateway->settings, "model_key");
    g_autofree char *bearer = g_strconcat("Bearer ", key, NULL);

    request->method = "POST";
    g_string_assign(request->text, exchange->verdict->target);
    g_ptr_array_set_size(request->headers, 0);
    if (key)
        cordon_http_add(request, "Authorization", bearer);
}

static void rewrite_request(CordonExchange *exchange)
{
    const CordonConnection *connection = exchange->connection;
    CordonHttp *request = exchange->request;

    if (connection->route == CORDON_GATEWAY_BRIDGE)
        address_to_model_server(exchange);
    else
        swap_secrets(exchange);
    if (exchange->verdict) {
        request->framing = CORDON_FRAMING_LENGTH;
        request->length = g_bytes_get_size(exchange->verdict->body);
        cordon_http_remove(request, "content-encoding");
    }
    /* What was checked as JSON must not be read as a form or a protocol buffer. */
    if (exchange->verdict && exchange->verdict->content_type) {
        cordon_http_remove(request, "content-type");
        cordon_http_add(request, "Content-Type", exchange->verdict->content_type);
    }
    /* Compressed messages could not be searched. */
    if (cordon_connection_sieve(connection))
        cordon_http_remove(request, "sec-websocket-extensions");
    /* Replies that are blanked or metered must be readable. */
    if (connection->keys->len > 0 || exchange->verdict) {
        cordon_http_remove(request, "accept-encoding");
        cordon_http_remove(request, "sec-websocket-extensions");
        cordon_http_add(request, "Accept-Encoding", "identity");
    }
    if (connection->keys->len > 0 && cordon_grpc_is_carried_by(request)) {
        cordon_http_remove(request, "grpc-accept-encoding");
        cordon_http_add(request, "grpc-accept-encoding", "identity");
    }
}

/* The same in both protocols: what HTTP/1.1 spells out. */
static gsize measure_request(const CordonExchange *exchange)
{
    const CordonHttp *request = exchange->request;
    g_autofree char *authority = cordon_upstream_authority(exchange->connection);
    g_autoptr(GString) headers = g_string_new(NULL);

    cordon_http_write_headers(request, request->framing, headers);
    return strlen(authority) + request->text->len + headers->len +
           (exchange->verdict ? request->length : 0);
}

static gboolean take_upstream(CordonExchange *exchange, gboolean *reused)
{
    g_autoptr(GError) error = NULL;
    gboolean refused;

    exchange->upstream =
        cordon_pool_take(exchange->pool, exchange->request->websocket, reused, &refused, &error);
    if (exchange->upstream)
        return TRUE;
    return refused ? cordon_exchange_refuse(exchange, 403, error->message, NULL)
                   : cordon_exchange_fail(exchange, error->message);
}

static gboolean can_repeat(const CordonExchange *exchange, CordonOutcome outcome)
{
    const CordonHttp *request = exchange->request;

    if (outcome == CORDON_DECLINED)
        return exchange->verdict ||
               (request->framing != CORDON_FRAMING_CHUNKED && !request->length);
    return exchange->connection->route == CORDON_GATEWAY_BRIDGE ||
           (request->framing == CORDON_FRAMING_NONE &&
            (g_str_equal(request->method, "GET") || g_str_equal(request->method, "HEAD")));
}

/* Where it can, this does as the server did, so that the client decides as it would without us. */
static void give_up(CordonExchange *exchange, CordonOutcome outcome, gboolean reused)
{
    CordonStream *stream = exchange->guest->stream;
    const char *reason = outcome == CORDON_DECLINED ? "it declined the request"
                         : reused                   ? "it closed an idle connection"
                                                    : "it closed the connection";

    cordon_entry_deny(exchange->entry, "failed", reason, NULL);
    if (stream && outcome == CORDON_DECLINED)
        cordon_stream_decline(stream);
    else if (stream || !reused)
        cordon_exchange_fail(exchange, reason);
}

/* Returns: whether to try again. A server may close an idle connection as a request sets out. */
static gboolean attempt(CordonExchange *exchange, gboolean last)
{
    gboolean reused;

    if (!take_upstream(exchange, &reused))
        return FALSE;
    CordonOutcome outcome = cordon_transfer(exchange);
    if (outcome == CORDON_SETTLED)
        return FALSE;
    if (!last && (reused || outcome == CORDON_DECLINED) && can_repeat(exchange, outcome))
        return TRUE;
    give_up(exchange, outcome, reused);
    return FALSE;
}

void cordon_forward(CordonExchange *exchange)
{
    rewrite_request(exchange);
    if (!cordon_exchange_spend(exchange, CORDON_COUNT_REQUESTS, 1) ||
        !cordon_exchange_spend(exchange, CORDON_COUNT_UPLOADED, measure_request(exchange)))
        return;
    if (!cordon_connection_announce(exchange->connection, "begin", exchange->entry)) {
        cordon_exchange_fail(exchange, "the request could not be recorded, so it was not sent");
        return;
    }
    for (guint count = 1; attempt(exchange, count == ATTEMPTS_MAX); count++)
        continue;
}
