/*
 * Both bodies move in one loop, a buffer at a time, so a server may answer while an upload is going
 * on, each event of a stream goes out as it arrives, and a client that hangs up on a silent server
 * is noticed at once.
 */
#include "gateway/transfer.h"

#include "gateway/grpc.h"

#define COMPRESSED_REASON "its reply is compressed and cannot be checked"

typedef enum {
    STALLED,
    MOVED,
    OVER
} Progress;

typedef struct {
    CordonExchange *exchange;
    CordonPeer *guest, *server;
    CordonHttp *response;
    CordonSieve *sieve;           /* for the request's body, or NULL */
    const CordonBlanker *blanker; /* for the response, or NULL */
    CordonMeter *meter;           /* for a model call */
    gboolean grpc;                /* the response is, and @cursor follows it for the blanker */
    CordonGrpcCursor cursor;
    gboolean begun;      /* the request has set out */
    gboolean heard;      /* the server has sent something */
    gboolean unanswered; /* it closed without doing so */
} Transfer;

static void queue_request(Transfer *transfer)
{
    const CordonExchange *exchange = transfer->exchange;
    const CordonUpstream *upstream = exchange->upstream;
    g_autofree char *authority = cordon_upstream_authority(exchange->connection);
    const CordonAddressee to = { authority, upstream->link->tls != NULL, upstream->proxied,
                                 upstream->proxy_authorization };

    cordon_peer_queue_request(transfer->server, exchange->request, &to);
    if (exchange->verdict)
        cordon_peer_queue_body(transfer->server, g_bytes_get_data(exchange->verdict->body, NULL),
                               g_bytes_get_size(exchange->verdict->body));
    if (exchange->request->stage == CORDON_HTTP_DONE)
        cordon_peer_queue_end(transfer->server, exchange->request);
}

/* The first @held bytes of the body have been sifted already. */
static gboolean pass_upload(Transfer *transfer, guint held)
{
    CordonExchange *exchange = transfer->exchange;
    const CordonHttp *request = exchange->request;
    CordonSieve *sieve = transfer->sieve;
    GByteArray *body = request->body;

    if (sieve && body->len > held && !cordon_sieve_feed(sieve, body->data + held, body->len - held))
        return cordon_exchange_refuse(exchange, 403, CORDON_SIEVE_REASON, NULL);
    if (sieve && request->stage != CORDON_HTTP_DONE && cordon_sieve_holds(sieve, body->len))
        return TRUE;
    if (!cordon_exchange_spend(exchange, CORDON_COUNT_UPLOADED, body->len))
        return FALSE;
    cordon_peer_queue_body(transfer->server, body->data, body->len);
    if (request->stage == CORDON_HTTP_DONE)
        cordon_peer_queue_end(transfer->server, request);
    g_byte_array_set_size(body, 0);
    return TRUE;
}

static Progress read_upload(Transfer *transfer)
{
    CordonExchange *exchange = transfer->exchange;
    guint held = exchange->request->body->len;
    g_autoptr(GError) error = NULL;

    switch (cordon_peer_read(transfer->guest, exchange->request, &error)) {
    case CORDON_READ_NOTHING:
        return STALLED;
    case CORDON_READ_SOME:
        return pass_upload(transfer, held) ? MOVED : OVER;
    case CORDON_READ_MALFORMED:
        cordon_exchange_refuse_malformed(exchange, error);
        return OVER;
    default:
        return OVER;
    }
}

/* Once the request is whole, the guest is read only to see whether it is still there. */
static gboolean wants_guest_input(const Transfer *transfer)
{
    return transfer->exchange->request->stage == CORDON_HTTP_DONE ||
           (cordon_peer_is_drained(transfer->server) && !cordon_peer_is_broken(transfer->server));
}

static Progress step_upload(Transfer *transfer)
{
    const CordonExchange *exchange = transfer->exchange;
    gboolean flushed = cordon_peer_flush(transfer->server);

    if (exchange->request->stage != CORDON_HTTP_DONE) {
        Progress progress = wants_guest_input(transfer) ? read_upload(transfer) : STALLED;

        return progress == STALLED && cordon_peer_is_broken(transfer->guest) ? OVER : progress;
    }
    CordonPresence presence = cordon_peer_presence(transfer->guest);
    if (presence == CORDON_PEER_GONE || (presence == CORDON_PEER_LISTENING && exchange->verdict))
        return OVER;
    /* A plain client may close its half and still listen. That is for the server to judge. */
    if (presence == CORDON_PEER_LISTENING && flushed && transfer->server->link)
        cordon_link_shut(transfer->server->link);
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
        return cordon_exchange_fail(exchange, COMPRESSED_REASON);
    return TRUE;
}

static void blank_text(const Transfer *transfer, char *text)
{
    if (transfer->blanker)
        cordon_blanker_blank(transfer->blanker, text, strlen(text));
}

/* For the response's headers and its trailers alike. */
static void screen_headers(const Transfer *transfer, GPtrArray *headers)
{
    /* A cookie from here may be a credential, and would be refused on its way back. */
    if (transfer->exchange->connection->accepted)
        cordon_headers_remove(headers, "set-cookie");
    for (guint i = 0; i < headers->len; i++) {
        const CordonHeader *header = headers->pdata[i];

        blank_text(transfer, header->name);
        blank_text(transfer, header->value);
    }
}

static void queue_response_head(Transfer *transfer)
{
    CordonExchange *exchange = transfer->exchange;
    const CordonHttp *request = exchange->request;
    CordonHttp *response = transfer->response;

    response->websocket = response->status == 101;
    exchange->status = response->status;
    exchange->reusable =
        request->keep_alive && request->stage == CORDON_HTTP_DONE && !response->websocket;
    transfer->grpc = transfer->blanker && cordon_grpc_is_carried_by(response);
    blank_text(transfer, response->text->str);
    screen_headers(transfer, response->headers);
    cordon_peer_queue_response(transfer->guest, request, response,
                               !exchange->reusable && !response->websocket);
    if (response->stage == CORDON_HTTP_DONE)
        cordon_peer_queue_end(transfer->guest, response);
}

/* Returns: how much of the body may be sent. */
static gsize blank_body(const Transfer *transfer)
{
    GByteArray *body = transfer->response->body;

    if (!transfer->blanker || body->len == 0)
        return body->len;
    gsize safe = cordon_blanker_blank_piece(transfer->blanker, body->data, body->len);
    /* No key runs on into a gRPC message's first byte, and a client may need this one to go on. */
    gboolean whole = transfer->response->stage == CORDON_HTTP_DONE ||
                     (transfer->grpc && cordon_grpc_is_between_messages(&transfer->cursor));
    return whole ? body->len : safe;
}

/* The first @held bytes of the body were here at the last call. */
static gboolean pass_download(Transfer *transfer, guint held)
{
    CordonHttp *response = transfer->response;
    GByteArray *body = response->body;

    if (transfer->grpc && body->len > held &&
        !cordon_grpc_advance(&transfer->cursor, body->data + held, body->len - held))
        return cordon_exchange_fail(transfer->exchange, COMPRESSED_REASON);

    gsize size = blank_body(transfer);
    cordon_peer_queue_body(transfer->guest, body->data, size);
    if (response->stage == CORDON_HTTP_DONE) {
        screen_headers(transfer, response->trailers);
        cordon_peer_queue_end(transfer->guest, response);
    } else {
        cordon_peer_flush(transfer->guest);
    }
    if (size == 0)
        return TRUE;
    if (transfer->meter)
        cordon_meter_feed(transfer->meter, body->data, size);
    transfer->exchange->received += size;
    cordon_gateway_count(transfer->exchange->connection->gateway, CORDON_COUNT_DOWNLOADED, size);
    g_byte_array_remove_range(body, 0, (guint)size);
    return TRUE;
}

static void expect_response(Transfer *transfer)
{
    g_clear_pointer(&transfer->response, cordon_http_free);
    transfer->response =
        cordon_http_new_response(g_str_equal(transfer->exchange->request->method, "HEAD"));
}

static gboolean pass_head(Transfer *transfer)
{
    const CordonHttp *response = transfer->response;

    if (response->stage == CORDON_HTTP_HEAD)
        return TRUE;
    if (response->status < 200 && response->status != 101)
        expect_response(transfer);
    else if (check_response(transfer))
        queue_response_head(transfer);
    else
        return FALSE;
    return TRUE;
}

/* Agents take a stream that merely stops for a short reply, so the bridge says what happened. */
static void explain_broken_stream(Transfer *transfer)
{
    const CordonExchange *exchange = transfer->exchange;
    const CordonHttp *response = transfer->response;
    const char *type = cordon_http_get(response, "content-type");

    if (exchange->connection->route != CORDON_GATEWAY_BRIDGE || exchange->status == 0 ||
        response->framing == CORDON_FRAMING_LENGTH || exchange->request->old_version ||
        (type && g_str_has_prefix(type, "application/json")))
        return;
    g_autoptr(GBytes) event =
        cordon_model_error_event(exchange->api, "cordon: the model server broke off its reply");
    cordon_peer_queue_body(transfer->guest, g_bytes_get_data(event, NULL), g_bytes_get_size(event));
    cordon_peer_queue_end(transfer->guest, response);
}

static Progress end_download(Transfer *transfer)
{
    CordonHttp *response = transfer->response;
    const CordonLink *link = transfer->server->link;

    if (response->stage == CORDON_HTTP_BODY && response->framing == CORDON_FRAMING_NONE && link &&
        !link->reset) {
        response->stage = CORDON_HTTP_DONE;
        return pass_download(transfer, response->body->len) ? MOVED : OVER;
    }
    const char *code = link ? NULL : cordon_stream_reset_code(transfer->server->stream);
    g_autofree char *reset = code ? g_strdup_printf("it reset the stream (%s)", code) : NULL;
    transfer->unanswered = !transfer->heard && !reset;
    if (!transfer->unanswered) {
        explain_broken_stream(transfer);
        cordon_exchange_fail(transfer->exchange, reset ? reset : "it broke off its reply");
    }
    return OVER;
}

static Progress read_download(Transfer *transfer)
{
    gboolean in_head = transfer->response->stage == CORDON_HTTP_HEAD;
    guint held = transfer->response->body->len;
    g_autoptr(GError) error = NULL;

    switch (cordon_peer_read(transfer->server, transfer->response, &error)) {
    case CORDON_READ_NOTHING:
        return STALLED;
    case CORDON_READ_SOME:
        transfer->heard = TRUE;
        return (in_head ? pass_head(transfer) : pass_download(transfer, held)) ? MOVED : OVER;
    case CORDON_READ_MALFORMED:
        g_prefix_error(&error, "malformed HTTP: ");
        cordon_exchange_fail(transfer->exchange, error->message);
        return OVER;
    default:
        return end_download(transfer);
    }
}

static gboolean wants_server_input(const Transfer *transfer)
{
    return transfer->response->stage != CORDON_HTTP_DONE && cordon_peer_is_drained(transfer->guest);
}

static gboolean is_finished(const Transfer *transfer)
{
    const CordonHttp *response = transfer->response;

    /* A server that says yes early still gets the rest of the upload. */
    return response->stage == CORDON_HTTP_DONE &&
           (response->status >= 300 || cordon_peer_is_broken(transfer->server) ||
            (transfer->server->finished && cordon_peer_is_drained(transfer->server)));
}

static Progress step_download(Transfer *transfer)
{
    cordon_peer_flush(transfer->guest);
    if (!wants_server_input(transfer))
        return STALLED;

    gboolean in_head = transfer->response->stage == CORDON_HTTP_HEAD;
    Progress progress = read_download(transfer);
    /* Each write wakes the guest, so a head takes along what has come of its body. */
    if (in_head && progress == MOVED && transfer->response->stage == CORDON_HTTP_BODY &&
        read_download(transfer) == OVER)
        return OVER;
    return progress;
}

/* Returns: whether the response was relayed to its end. */
static gboolean pump(Transfer *transfer)
{
    /* What came with the head is checked before the server sees any of the request. */
    if (transfer->exchange->request->stage == CORDON_HTTP_BODY && read_upload(transfer) == OVER)
        return FALSE;
    /* The guest may have left while the request waited for a connection. */
    if (cordon_peer_is_broken(transfer->guest))
        return FALSE;
    transfer->begun = TRUE;
    for (;;) {
        Progress up = step_upload(transfer);
        Progress down = up == OVER ? OVER : step_download(transfer);

        if (down == OVER)
            return FALSE;
        if (is_finished(transfer))
            return TRUE;
        /* A broken guest ends the next turn, once what it sent before that has been passed on. */
        if (up == STALLED && down == STALLED && !cordon_peer_is_broken(transfer->guest))
            cordon_peer_wait_either(transfer->guest, wants_guest_input(transfer), transfer->server,
                                    wants_server_input(transfer));
    }
}

static gboolean can_reuse_upstream(const Transfer *transfer, gboolean whole)
{
    const CordonPeer *server = transfer->server;

    if (!transfer->begun)
        return TRUE;
    /* A client that gave up on a silent server must not have its next try go down a dead line. */
    if (server->stream)
        return transfer->heard || cordon_peer_is_broken(server);
    return whole && transfer->response->keep_alive && server->finished &&
           cordon_peer_is_drained(server);
}

static CordonOutcome leave_server(const Transfer *transfer, gboolean whole)
{
    CordonExchange *exchange = transfer->exchange;
    CordonStream *stream = transfer->server->stream;
    CordonOutcome outcome = transfer->unanswered ? CORDON_UNANSWERED : CORDON_SETTLED;
    gboolean fit = can_reuse_upstream(transfer, whole);

    if (stream && transfer->unanswered && cordon_stream_was_declined(stream))
        outcome = CORDON_DECLINED;
    if (stream && cordon_stream_wants_http1(stream))
        cordon_pool_avoid_http2(exchange->pool);
    if (stream)
        cordon_stream_close(stream);
    else if (!transfer->begun)
        cordon_link_unqueue(transfer->server->link);
    if (exchange->status != 101)
        cordon_pool_give_back(exchange->pool, g_steal_pointer(&exchange->upstream), fit);
    return outcome;
}

CordonOutcome cordon_transfer(CordonExchange *exchange)
{
    const CordonUpstream *upstream = exchange->upstream;
    CordonPeer server = { .link = upstream->session ? NULL : upstream->link };

    if (upstream->session && !(server.stream = cordon_stream_open(upstream->session))) {
        cordon_pool_give_back(exchange->pool, g_steal_pointer(&exchange->upstream), TRUE);
        cordon_exchange_fail(exchange, "the host has no descriptor to spare; raise `ulimit -n`");
        return CORDON_SETTLED;
    }
    const CordonSieve *pattern = cordon_connection_sieve(exchange->connection);
    g_autoptr(CordonSieve) sieve = pattern ? cordon_sieve_copy(pattern) : NULL;
    g_autoptr(CordonMeter) meter =
        exchange->api ? cordon_meter_new(exchange->api, exchange->request->length) : NULL;
    Transfer transfer = {
        exchange,       exchange->guest,
        &server,        .sieve = sieve,
        .meter = meter, .blanker = cordon_upstream_blanker(upstream, exchange->connection)
    };

    queue_request(&transfer);
    expect_response(&transfer);
    gboolean whole = pump(&transfer);
    if (meter && transfer.begun)
        exchange->tokens = cordon_meter_finish(
            meter, !whole && cordon_peer_presence(exchange->guest) != CORDON_PEER_PRESENT);
    exchange->reusable &= whole;
    CordonOutcome outcome = leave_server(&transfer, whole);
    cordon_http_free(transfer.response);
    return outcome;
}
