#include "gateway/exchange.h"

#include "base/json.h"
#include "gateway/grpc.h"

void cordon_exchange_answer(CordonExchange *exchange, guint status, const char *phrase,
                            const char *type, GBytes *body)
{
    gboolean to_head = g_strcmp0(exchange->request->method, "HEAD") == 0;
    g_autoptr(CordonHttp) response = cordon_http_new_response(to_head);

    response->status = exchange->status = status;
    response->framing = CORDON_FRAMING_LENGTH;
    response->length = g_bytes_get_size(body);
    g_string_assign(response->text, phrase);
    cordon_http_add(response, "Content-Type", type ? type : "application/json");
    cordon_peer_queue_response(exchange->guest, exchange->request, response, !exchange->reusable);
    if (!to_head)
        cordon_peer_queue_body(exchange->guest, g_bytes_get_data(body, NULL), response->length);
    cordon_peer_queue_end(exchange->guest, response);
}

gboolean cordon_exchange_is_grpc(const CordonExchange *exchange)
{
    return exchange->guest->stream && cordon_grpc_is_carried_by(exchange->request);
}

/* The error goes in the head, or in the trailers of a reply that has begun. */
static void answer_grpc_error(CordonExchange *exchange, guint status, const char *message)
{
    g_autoptr(CordonHttp) response = cordon_http_new_response(FALSE);

    if (exchange->status != 0) {
        cordon_grpc_add_error(response->trailers, status, message);
    } else {
        exchange->status = status;
        response->status = 200;
        cordon_http_add(response, "content-type", "application/grpc");
        cordon_grpc_add_error(response->headers, status, message);
        cordon_peer_queue_response(exchange->guest, exchange->request, response, FALSE);
    }
    cordon_peer_queue_end(exchange->guest, response);
}

/* The message is the reason phrase as well, which is all that apt, pip and npm show. */
static void answer_error(CordonExchange *exchange, guint status, const char *message)
{
    exchange->reusable = FALSE;
    if (cordon_exchange_is_grpc(exchange) && !exchange->guest->finished)
        answer_grpc_error(exchange, status, message);
    if (exchange->status != 0)
        return;

    g_autofree char *phrase = g_strescape(message, "\"");
    g_autofree char *line = g_strconcat(phrase, "\n", NULL);
    g_autoptr(GBytes) body = exchange->api ? cordon_model_error_body(exchange->api, message)
                                           : g_bytes_new(line, strlen(line));
    cordon_exchange_answer(exchange, status, phrase, exchange->api ? NULL : "text/plain", body);
}

gboolean cordon_exchange_refuse(CordonExchange *exchange, guint status, const char *reason,
                                const char *rule)
{
    const CordonConnection *connection = exchange->connection;
    g_autoptr(GString) message = g_string_new(NULL);

    g_string_printf(message, "cordon refused this request to %s: %s.", connection->host, reason);
    if (rule) {
        g_autofree char *fix =
            cordon_gateway_fix(cordon_json_string(connection->gateway->settings, "name"), rule);
        g_string_append_printf(message, " To grant it, run on the host: %s", fix);
    }
    cordon_entry_deny(exchange->entry, "refused", reason, rule);
    answer_error(exchange, status, message->str);
    return FALSE;
}

gboolean cordon_exchange_fail(CordonExchange *exchange, const char *reason)
{
    const CordonConnection *connection = exchange->connection;
    g_autofree char *message = g_strdup_printf(
        "cordon got no answer from %s: %s",
        connection->route == CORDON_GATEWAY_BRIDGE ? "the model server" : connection->host, reason);

    cordon_entry_deny(exchange->entry, "failed", reason, NULL);
    answer_error(exchange, 502, message);
    return FALSE;
}

gboolean cordon_exchange_refuse_malformed(CordonExchange *exchange, const GError *error)
{
    g_autofree char *reason = g_strconcat("malformed HTTP: ", error->message, NULL);

    return cordon_exchange_refuse(exchange, 400, reason, NULL);
}

gboolean cordon_exchange_spend(CordonExchange *exchange, CordonCount count, guint64 amount)
{
    g_autoptr(GError) error = NULL;

    /* Agents retry after most statuses, but give up on a 400. */
    if (!cordon_gateway_spend(exchange->connection->gateway, count, amount, &error))
        return cordon_exchange_refuse(exchange, exchange->api ? 400 : 403, error->message, NULL);
    exchange->sent += count == CORDON_COUNT_UPLOADED ? amount : 0;
    return TRUE;
}
