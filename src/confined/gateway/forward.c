/*
 * Carrying a granted request to its server and the response back.
 *
 * Both bodies move in one loop, a buffer at a time, so a server may answer while an upload is going
 * on, each event of a stream goes out as it arrives, and a client that hangs up on a silent server
 * is noticed at once.
 */
#include "gateway/forward.h"

#include "base/json.h"
#include "gateway/upstream.h"

typedef enum {
    STALLED,
    MOVED,
    OVER
} Progress;

typedef struct {
    CordonExchange *exchange;
    CordonLink *guest, *upstream;
    CordonHttp *response;
    CordonFraming framing; /* of the response as the guest gets it */
    CordonMeter *meter;    /* for a model call */
    gboolean heard;        /* the server has sent something */
    gboolean unanswered;   /* it closed without doing so */
} Transfer;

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
}

static void queue_request(const CordonExchange *exchange, const char *authority,
                          const char *headers)
{
    const CordonConnection *connection = exchange->connection;
    const CordonHttp *request = exchange->request;
    g_autoptr(GString) head = g_string_new(NULL);

    g_string_printf(head, "%s %s%s%s HTTP/1.1\r\nHost: %s\r\n%s", request->method,
                    connection->proxied ? "http://" : "", connection->proxied ? authority : "",
                    request->text->str, authority, headers);
    if (connection->proxied && connection->proxy_authorization)
        g_string_append_printf(head, "Proxy-Authorization: %s\r\n",
                               connection->proxy_authorization);
    g_string_append(head, "\r\n");
    cordon_link_queue(connection->upstream, head->str, head->len);
    if (exchange->verdict)
        cordon_link_queue(connection->upstream, g_bytes_get_data(exchange->verdict->body, NULL),
                          g_bytes_get_size(exchange->verdict->body));
}

static gboolean pass_upload(Transfer *transfer)
{
    CordonExchange *exchange = transfer->exchange;
    CordonHttp *request = exchange->request;
    CordonSieve *sieve = cordon_connection_sieve(exchange->connection);
    GByteArray *body = request->body;
    guint held = body->len;
    g_autoptr(GError) error = NULL;

    if (!cordon_parse_unread(transfer->guest, request, &error))
        return cordon_exchange_refuse_malformed(exchange, error);
    if (sieve && body->len > held && !cordon_sieve_feed(sieve, body->data + held, body->len - held))
        return cordon_exchange_refuse(exchange, 403, CORDON_SIEVE_REASON, NULL);
    if (sieve && request->stage != CORDON_HTTP_DONE && cordon_sieve_holds(sieve, body->len))
        return TRUE;
    if (!cordon_exchange_spend(exchange, CORDON_COUNT_UPLOADED, body->len))
        return FALSE;
    cordon_http_write_body(transfer->upstream->queue, request->framing, body->data, body->len,
                           request->stage == CORDON_HTTP_DONE);
    g_byte_array_set_size(body, 0);
    return TRUE;
}

static gboolean wants_guest_input(const Transfer *transfer)
{
    if (transfer->exchange->request->stage == CORDON_HTTP_DONE)
        return transfer->guest->unread_size == 0;
    return transfer->upstream->queue->len == 0 && !transfer->upstream->broken;
}

static Progress step_upload(Transfer *transfer)
{
    const CordonExchange *exchange = transfer->exchange;
    CordonLink *guest = transfer->guest;
    gboolean whole = exchange->request->stage == CORDON_HTTP_DONE;
    gboolean flushed = cordon_link_flush(transfer->upstream);

    /* Once the request is whole, this reads only to see whether the guest is still there. */
    if (wants_guest_input(transfer) && cordon_link_fill(guest) && !whole)
        return pass_upload(transfer) ? MOVED : OVER;
    if (guest->broken || (guest->ended && (!whole || guest->tls || exchange->verdict)))
        return OVER;
    /* A plain client may close its half and still listen. That is for the server to judge. */
    if (guest->ended && flushed)
        cordon_link_shut(transfer->upstream);
    return STALLED;
}

static gboolean check_response(const Transfer *transfer)
{
    CordonExchange *exchange = transfer->exchange;
    const CordonHttp *response = transfer->response;

    if (response->status == 101 && !(response->websocket && exchange->request->websocket))
        return cordon_exchange_fail(exchange, "it switched to a protocol that was not asked for");
    if ((exchange->connection->keys->len > 0 || transfer->meter) &&
        response->stage != CORDON_HTTP_DONE && cordon_http_is_encoded(response))
        return cordon_exchange_fail(exchange, "its reply is compressed and cannot be checked");
    return TRUE;
}

static void queue_response_head(Transfer *transfer)
{
    CordonExchange *exchange = transfer->exchange;
    const CordonHttp *request = exchange->request;
    const CordonBlanker *blanker = exchange->connection->blanker;
    CordonHttp *response = transfer->response;
    g_autoptr(GString) head = g_string_new(NULL);

    if (response->framing == CORDON_FRAMING_LENGTH)
        transfer->framing = CORDON_FRAMING_LENGTH;
    else if (response->stage != CORDON_HTTP_DONE && !request->old_version)
        transfer->framing = CORDON_FRAMING_CHUNKED;
    response->websocket = response->status == 101;
    exchange->status = response->status;
    exchange->reusable =
        request->keep_alive && request->stage == CORDON_HTTP_DONE && !response->websocket;
    /* A cookie from here may be a credential, and would be refused on its way back. */
    if (exchange->connection->accepted)
        cordon_http_remove(response, "set-cookie");

    g_string_printf(head, "HTTP/1.1 %u %s\r\n", response->status, response->text->str);
    cordon_http_write_headers(response, transfer->framing, head);
    g_string_append(head, exchange->reusable || response->websocket ? "\r\n"
                                                                    : "Connection: close\r\n\r\n");
    if (blanker)
        cordon_blanker_blank(blanker, head->str, head->len);
    cordon_link_queue(transfer->guest, head->str, head->len);
}

static void pass_download(Transfer *transfer)
{
    const CordonConnection *connection = transfer->exchange->connection;
    GByteArray *body = transfer->response->body;
    gboolean last = transfer->response->stage == CORDON_HTTP_DONE;
    gsize size = body->len;

    if (connection->blanker && size > 0) {
        gsize safe = cordon_blanker_blank_piece(connection->blanker, body->data, size);
        size = last ? size : safe;
    }
    cordon_http_write_body(transfer->guest->queue, transfer->framing, body->data, size, last);
    if (!last)
        cordon_link_flush(transfer->guest);
    if (size == 0)
        return;
    if (transfer->meter)
        cordon_meter_feed(transfer->meter, body->data, size);
    transfer->exchange->received += size;
    cordon_gateway_count(connection->gateway, CORDON_COUNT_DOWNLOADED, size);
    g_byte_array_remove_range(body, 0, (guint)size);
}

static void expect_response(Transfer *transfer)
{
    g_clear_pointer(&transfer->response, cordon_http_free);
    transfer->response =
        cordon_http_new_response(g_str_equal(transfer->exchange->request->method, "HEAD"));
}

static gboolean parse_response(Transfer *transfer)
{
    CordonHttp *response = transfer->response;
    gboolean in_head = response->stage == CORDON_HTTP_HEAD;
    g_autoptr(GError) error = NULL;

    transfer->heard = TRUE;
    if (!cordon_parse_unread(transfer->upstream, response, &error)) {
        g_prefix_error(&error, "malformed HTTP: ");
        return cordon_exchange_fail(transfer->exchange, error->message);
    }
    if (!in_head) {
        pass_download(transfer);
    } else if (response->stage != CORDON_HTTP_HEAD) {
        if (response->status < 200 && response->status != 101)
            expect_response(transfer);
        else if (check_response(transfer))
            queue_response_head(transfer);
        else
            return FALSE;
    }
    return TRUE;
}

/* Agents take a stream that merely stops for a short reply, so the bridge says what happened. */
static void explain_broken_stream(Transfer *transfer)
{
    const CordonExchange *exchange = transfer->exchange;
    const char *type = cordon_http_get(transfer->response, "content-type");

    if (exchange->connection->route != CORDON_GATEWAY_BRIDGE ||
        transfer->framing != CORDON_FRAMING_CHUNKED ||
        (type && g_str_has_prefix(type, "application/json")))
        return;
    g_autoptr(GBytes) event =
        cordon_model_error_event(exchange->api, "cordon: the model server broke off its reply");
    cordon_http_write_body(transfer->guest->queue, transfer->framing, g_bytes_get_data(event, NULL),
                           g_bytes_get_size(event), TRUE);
}

static Progress end_download(Transfer *transfer)
{
    CordonHttp *response = transfer->response;

    if (response->stage == CORDON_HTTP_BODY && response->framing == CORDON_FRAMING_NONE &&
        !transfer->upstream->reset) {
        response->stage = CORDON_HTTP_DONE;
        pass_download(transfer);
        return MOVED;
    }
    transfer->unanswered = !transfer->heard;
    if (transfer->heard) {
        explain_broken_stream(transfer);
        cordon_exchange_fail(transfer->exchange, "it broke off its reply");
    }
    return OVER;
}

static gboolean wants_server_input(const Transfer *transfer)
{
    return transfer->response->stage != CORDON_HTTP_DONE && transfer->guest->queue->len == 0;
}

static gboolean is_finished(const Transfer *transfer)
{
    const CordonHttp *response = transfer->response;

    /* A server that says yes early still gets the rest of the upload. */
    return response->stage == CORDON_HTTP_DONE &&
           (response->status >= 300 || transfer->upstream->broken ||
            (transfer->exchange->request->stage == CORDON_HTTP_DONE &&
             transfer->upstream->queue->len == 0));
}

static Progress step_download(Transfer *transfer)
{
    cordon_link_flush(transfer->guest);
    if (transfer->guest->broken)
        return OVER;
    if (!wants_server_input(transfer))
        return STALLED;
    if (!cordon_link_fill(transfer->upstream))
        return transfer->upstream->ended ? end_download(transfer) : STALLED;

    gboolean in_head = transfer->response->stage == CORDON_HTTP_HEAD;
    if (!parse_response(transfer))
        return OVER;
    /* Each write wakes the guest, so a head takes along what has come of its body. */
    if (in_head && transfer->response->stage == CORDON_HTTP_BODY &&
        cordon_link_fill(transfer->upstream) && !parse_response(transfer))
        return OVER;
    return MOVED;
}

/* Returns: whether the response was relayed to its end. */
static gboolean pump(Transfer *transfer)
{
    /* What came with the head is checked before the server sees any of the request. */
    if (transfer->exchange->request->stage == CORDON_HTTP_BODY &&
        cordon_link_fill(transfer->guest) && !pass_upload(transfer))
        return FALSE;
    for (;;) {
        Progress up = step_upload(transfer);
        Progress down = up == OVER ? OVER : step_download(transfer);

        if (down == OVER)
            return FALSE;
        if (is_finished(transfer))
            return TRUE;
        if (up == STALLED && down == STALLED)
            cordon_link_wait_either(transfer->guest, wants_guest_input(transfer),
                                    transfer->upstream, wants_server_input(transfer), -1);
    }
}

/* Returns: FALSE if the server closed the connection without a word. */
static gboolean transfer_once(CordonExchange *exchange)
{
    CordonConnection *connection = exchange->connection;
    g_autoptr(CordonMeter) meter =
        exchange->api ? cordon_meter_new(exchange->api, exchange->request->length) : NULL;
    Transfer transfer = { exchange, connection->guest, connection->upstream, .meter = meter };

    expect_response(&transfer);
    gboolean whole = pump(&transfer);
    if (meter)
        exchange->tokens =
            cordon_meter_finish(meter, !whole && (transfer.guest->ended || transfer.guest->broken));
    exchange->reusable &= whole;
    if (exchange->status != 101 &&
        (!whole || !transfer.response->keep_alive || transfer.upstream->queue->len > 0))
        g_clear_pointer(&connection->upstream, cordon_link_free);
    cordon_http_free(transfer.response);
    return !transfer.unanswered;
}

/* Returns: whether the last request's connection is still open, and silent. */
static gboolean keep_upstream(CordonConnection *connection)
{
    CordonLink *upstream = connection->upstream;

    if (upstream && (cordon_link_fill(upstream) || upstream->ended || upstream->broken))
        g_clear_pointer(&connection->upstream, cordon_link_free);
    return connection->upstream != NULL;
}

static gboolean open_upstream(CordonExchange *exchange)
{
    g_autoptr(GError) error = NULL;
    gboolean refused;

    if (cordon_upstream_open(exchange->connection, &refused, &error))
        return TRUE;
    return refused ? cordon_exchange_refuse(exchange, 403, error->message, NULL)
                   : cordon_exchange_fail(exchange, error->message);
}

static gboolean can_repeat(const CordonExchange *exchange)
{
    const CordonHttp *request = exchange->request;

    return exchange->connection->route == CORDON_GATEWAY_BRIDGE ||
           (request->framing == CORDON_FRAMING_NONE &&
            (g_str_equal(request->method, "GET") || g_str_equal(request->method, "HEAD")));
}

void cordon_forward(CordonExchange *exchange)
{
    const CordonHttp *request = exchange->request;
    g_autofree char *authority = cordon_upstream_authority(exchange->connection);
    g_autoptr(GString) headers = g_string_new(NULL);

    rewrite_request(exchange);
    cordon_http_write_headers(request, request->framing, headers);
    gsize size = strlen(authority) + request->text->len + headers->len +
                 (exchange->verdict ? request->length : 0);
    if (!cordon_exchange_spend(exchange, CORDON_COUNT_REQUESTS, 1) ||
        !cordon_exchange_spend(exchange, CORDON_COUNT_UPLOADED, size))
        return;
    if (!cordon_connection_announce(exchange->connection, "begin", exchange->entry)) {
        cordon_exchange_fail(exchange, "the request could not be recorded, so it was not sent");
        return;
    }

    /* A server may close an idle connection just as a request sets out. */
    if (keep_upstream(exchange->connection)) {
        queue_request(exchange, authority, headers->str);
        if (transfer_once(exchange))
            return;
        if (!can_repeat(exchange)) {
            /* Closing ours too lets the client decide, as it would without a gateway. */
            cordon_entry_deny(exchange->entry, "failed", "it closed an idle connection", NULL);
            return;
        }
    }
    if (!open_upstream(exchange))
        return;
    queue_request(exchange, authority, headers->str);
    if (!transfer_once(exchange))
        cordon_exchange_fail(exchange, "it closed the connection");
}
