#include "gateway/judge.h"

#include "base/json.h"
#include "base/mutex.h"
#include "gateway/bridge/body.h"
#include "gateway/bridge/provider.h"
#include "gateway/forward.h"
#include "gateway/relay.h"

/*
 * A parsed request can be a hundred times its size, so they are judged one at a time: in two
 * queues, so that a large one does not delay those up to this size.
 */
#define SMALL_MODEL_REQUEST ((gsize)256 * 1024)

/* Many frameworks act on these in place of the real method. */
static const char *const method_headers[] = { "x-http-method-override", "x-http-method",
                                              "x-method-override", NULL };
/* And some on these in place of the real host or path. */
static const char *const routing_headers[] = { "forwarded", "x-forwarded-host", "x-original-url",
                                               "x-rewrite-url", NULL };
static const char *const bodiless_methods[] = { "GET", "HEAD", "OPTIONS", NULL };

static gboolean names_connection(const CordonConnection *connection, const char *authority)
{
    g_autofree char *host = NULL;
    guint16 port;

    if (!cordon_endpoint_split(authority, &host, &port, NULL))
        return FALSE;
    g_autofree char *normal = cordon_host_normalize(host);
    return g_strcmp0(normal, connection->host) == 0 && (port == 0 || port == connection->port);
}

static gboolean check_names(CordonExchange *exchange)
{
    const char *authority = cordon_http_get(exchange->request, "host");

    if (exchange->connection->misnamed)
        return cordon_exchange_refuse(exchange, 403,
                                      "the TLS handshake names another host, or none", NULL);
    if (authority && !names_connection(exchange->connection, authority))
        return cordon_exchange_refuse(exchange, 403, "the Host header names another host", NULL);
    return TRUE;
}

/* @method and @target are NULL where the host and port are what lacks a grant. */
static gboolean refuse_ungranted(CordonExchange *exchange, const char *reason, const char *method,
                                 const char *target)
{
    CordonConnection *connection = exchange->connection;

    if (cordon_gateway_denies(connection->gateway, connection->host, connection->port, method,
                              target))
        return cordon_exchange_refuse(exchange, 403, CORDON_DENIED_REASON, NULL);

    g_autofree char *rule = cordon_gateway_suggest(
        connection->gateway, connection->host, connection->port,
        method ? method : exchange->request->method, exchange->request->text->str);
    if (connection->route == CORDON_GATEWAY_REFUSE)
        cordon_connection_record_ungranted(connection, rule);
    return cordon_exchange_refuse(exchange, 403, reason, rule);
}

static gboolean check_method(CordonExchange *exchange, const char *method)
{
    CordonConnection *connection = exchange->connection;
    const char *target = exchange->request->text->str;

    return cordon_gateway_allows(connection->gateway, connection->host, connection->port, method,
                                 target) ||
           refuse_ungranted(exchange, "no rule grants this method and path", method, target);
}

static gboolean check_overrides(CordonExchange *exchange)
{
    CordonConnection *connection = exchange->connection;
    CordonHttp *request = exchange->request;

    for (guint i = request->headers->len; i-- > 0;) {
        const CordonHeader *header = request->headers->pdata[i];

        if (cordon_header_is_among(header, routing_headers))
            g_ptr_array_remove_index(request->headers, i);
        else if (cordon_header_is_among(header, method_headers) &&
                 !cordon_gateway_allows(connection->gateway, connection->host, connection->port,
                                        header->value, request->text->str))
            return cordon_exchange_refuse(exchange, 403,
                                          "a header asks for a method that no rule grants", NULL);
    }
    return TRUE;
}

/* A server that expects no body reads one as the next request, which no rule has judged. */
static gboolean check_unexpected_body(CordonExchange *exchange)
{
    const CordonHttp *request = exchange->request;

    return request->stage == CORDON_HTTP_DONE ||
           !g_strv_contains(bodiless_methods, request->method) || check_method(exchange, "POST");
}

static gboolean check_grant(CordonExchange *exchange)
{
    const CordonHttp *request = exchange->request;
    const GArray *keys = exchange->connection->accepted;
    g_autoptr(GError) error = NULL;

    /* A model's upgrade is left to the body rules, whose answer makes agents fall back at once. */
    gboolean model_upgrade = request->websocket && exchange->api;
    if (!check_names(exchange) ||
        (!model_upgrade &&
         !check_method(exchange, request->websocket ? CORDON_METHOD_WEBSOCKET : request->method)) ||
        !check_overrides(exchange) || !check_unexpected_body(exchange))
        return FALSE;
    if (keys && !cordon_credentials_check(request, keys, &error))
        return cordon_exchange_refuse(exchange, 403, error->message, NULL);
    return TRUE;
}

static gboolean head_carries_token(const CordonExchange *exchange)
{
    const CordonConnection *connection = exchange->connection;
    const CordonSieve *sieve = cordon_connection_sieve(connection);
    const GPtrArray *headers = exchange->request->headers;

    for (guint i = 0; sieve && i < headers->len; i++) {
        const CordonHeader *header = headers->pdata[i];

        if (cordon_sieve_finds_in_text(sieve, header->name) ||
            cordon_sieve_finds_in_text(sieve, header->value))
            return TRUE;
    }
    return sieve && cordon_sieve_finds_in_text(sieve, connection->host);
}

/* First, since other refusals quote the path. URLs get logged, so the provider is no exception. */
static gboolean check_token(CordonExchange *exchange)
{
    const CordonSieve *sieve = exchange->connection->sieve;

    if (sieve && cordon_sieve_finds_in_text(sieve, exchange->request->text->str))
        json_object_del(exchange->entry, "path");
    else if (!head_carries_token(exchange))
        return TRUE;
    return cordon_exchange_refuse(exchange, 403, CORDON_SIEVE_REASON, NULL);
}

static gboolean invite_body(CordonExchange *exchange)
{
    const CordonHttp *request = exchange->request;

    return request->stage == CORDON_HTTP_DONE || request->old_version ||
           !cordon_http_get(request, "expect") || cordon_peer_invite(exchange->guest);
}

static gboolean reserve(CordonExchange *exchange, guint64 total)
{
    if (total > CORDON_MODEL_BODY_MAX)
        return cordon_exchange_refuse(exchange, 413, "the body is too large for a model", NULL);
    if (total <= exchange->reserved)
        return TRUE;
    if (!cordon_gateway_reserve(exchange->connection->gateway, total - exchange->reserved))
        return cordon_exchange_refuse(exchange, 503, "too many large model requests at once", NULL);
    exchange->reserved = total;
    return TRUE;
}

static gboolean read_whole_body(CordonExchange *exchange)
{
    CordonHttp *request = exchange->request;
    g_autoptr(GError) error = NULL;

    while (reserve(exchange, MAX(request->length, request->body->len))) {
        if (request->stage == CORDON_HTTP_DONE)
            return TRUE;
        CordonRead result = cordon_peer_wait_read(exchange->guest, request, -1, &error);
        if (result == CORDON_READ_ENDED)
            return cordon_exchange_refuse(exchange, 400, "the body ends early", NULL);
        if (result == CORDON_READ_MALFORMED)
            return cordon_exchange_refuse_malformed(exchange, error);
    }
    return FALSE;
}

static CordonModelVerdict *decide_model_call(const CordonExchange *exchange)
{
    static GMutex small, large;
    CordonGateway *gateway = exchange->connection->gateway;
    const CordonHttp *request = exchange->request;
    const CordonModelRequest call = {
        .method = request->method,
        .target = request->text->str,
        .content_encoding = cordon_http_get(request, "content-encoding"),
        .upgrade = request->websocket || cordon_http_get(request, "upgrade") != NULL,
        .body = request->body->len > 0 ? (const char *)request->body->data : "",
        .size = request->body->len,
    };
    CORDON_HOLD(call.size > SMALL_MODEL_REQUEST || call.content_encoding ? &large : &small);

    if (exchange->connection->route == CORDON_GATEWAY_BRIDGE)
        return cordon_bridge_decide(gateway->bridge, &call);
    return cordon_provider_decide(exchange->api, &call,
                                  cordon_gateway_allows_provider_tools(gateway));
}

/* Returns: whether the call is to be sent on. If not, it has been answered. */
static gboolean check_model_call(CordonExchange *exchange)
{
    const CordonSieve *sieve = cordon_connection_sieve(exchange->connection);

    if (!read_whole_body(exchange))
        return FALSE;

    CordonModelVerdict *verdict = exchange->verdict = decide_model_call(exchange);
    g_free(g_byte_array_steal(exchange->request->body, NULL));
    exchange->api = verdict->api;
    if (sieve && cordon_sieve_finds(sieve, g_bytes_get_data(verdict->body, NULL),
                                    g_bytes_get_size(verdict->body)))
        return cordon_exchange_refuse(exchange, 403, CORDON_SIEVE_REASON, NULL);
    cordon_entry_set_text(exchange->entry, "model", verdict->model);
    cordon_entry_set_text(exchange->entry, "dropped", verdict->dropped);
    if (verdict->status == 0)
        return reserve(exchange, MIN(g_bytes_get_size(verdict->body), CORDON_MODEL_BODY_MAX));
    if (verdict->refusal && cordon_exchange_is_grpc(exchange))
        return cordon_exchange_refuse(exchange, verdict->status, verdict->refusal, NULL);
    if (verdict->refusal)
        cordon_entry_deny(exchange->entry, "refused", verdict->refusal, NULL);
    exchange->reusable = exchange->request->keep_alive;
    cordon_exchange_answer(exchange, verdict->status, verdict->refusal ? "Refused by cordon" : "OK",
                           verdict->content_type, verdict->body);
    return FALSE;
}

static CordonApi hosted_api(const CordonConnection *connection, const char *target)
{
    CordonApi api = cordon_provider_api(connection->host, target);

    if (!api && cordon_gateway_may_be_model_call(connection->gateway, connection->host,
                                                 connection->port, target))
        return cordon_provider_api_at(target, CORDON_API_OPENAI);
    return api;
}

static void judge(CordonExchange *exchange)
{
    const CordonConnection *connection = exchange->connection;
    const CordonHttp *request = exchange->request;
    gboolean bridged = connection->route == CORDON_GATEWAY_BRIDGE;
    g_autofree char *path = g_strndup(request->text->str, strcspn(request->text->str, "?"));

    cordon_entry_set_text(exchange->entry, "method", request->method);
    cordon_entry_set_text(exchange->entry, "path", path);
    exchange->api = bridged ? CORDON_API_OPENAI : hosted_api(connection, request->text->str);
    if (connection->route == CORDON_GATEWAY_REFUSE) {
        refuse_ungranted(exchange, "no rule grants this host and port", NULL, NULL);
    } else if (check_token(exchange) && (bridged || check_grant(exchange)) &&
               invite_body(exchange) && (!exchange->api || check_model_call(exchange))) {
        cordon_forward(exchange);
    }
}

static void set_number(json_t *entry, const char *key, guint64 number)
{
    json_object_set_new(entry, key, json_integer((json_int_t)MIN(number, G_MAXINT64)));
}

static void record_tokens(CordonExchange *exchange)
{
    CordonGateway *gateway = exchange->connection->gateway;
    g_autofree char *warning = cordon_bridge_cut_warning(exchange->verdict, exchange->tokens);

    set_number(exchange->entry, "input_tokens", exchange->tokens.input);
    set_number(exchange->entry, "output_tokens", exchange->tokens.output);
    cordon_entry_set_text(exchange->entry, "warning", warning);
    cordon_gateway_count(gateway, CORDON_COUNT_TOKENS, exchange->tokens.input);
    cordon_gateway_count(gateway, CORDON_COUNT_TOKENS, exchange->tokens.output);
}

static void record(CordonExchange *exchange)
{
    const CordonConnection *connection = exchange->connection;

    /* A refused connection has its entry already. */
    if (connection->route == CORDON_GATEWAY_REFUSE)
        return;
    set_number(exchange->entry, "status", exchange->status);
    set_number(exchange->entry, "sent", exchange->sent);
    set_number(exchange->entry, "received", exchange->received);
    if (exchange->verdict && exchange->verdict->status == 0)
        record_tokens(exchange);
    cordon_gateway_record(connection->gateway, "request", json_incref(exchange->entry));
}

gboolean cordon_judge_request(CordonConnection *connection, CordonPool *pool, CordonPeer *guest)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(CordonHttp) request = cordon_http_new_request();
    g_autoptr(json_t) entry = cordon_connection_entry(connection);
    CordonExchange exchange = { connection, guest, pool, .request = request, .entry = entry };

    json_object_set_new(entry, "tls", json_boolean(connection->guest->tls));
    if (cordon_peer_wait_head(guest, request, -1, &error))
        judge(&exchange);
    else if (error)
        cordon_exchange_refuse_malformed(&exchange, error);
    else
        return FALSE;

    /* The last bytes are still queued, so the record is never behind what the guest has seen. */
    record(&exchange);
    g_clear_pointer(&exchange.verdict, cordon_model_verdict_free);
    cordon_gateway_release(connection->gateway, exchange.reserved);
    if (exchange.status == 101) {
        cordon_relay(connection, exchange.upstream);
        cordon_pool_give_back(pool, exchange.upstream, FALSE);
    }
    return cordon_peer_wait_flushed(guest) && exchange.reusable;
}
