#include "gateway/relay.h"

/* A message may end in a word that could start a secret. That cannot be held back for ever. */
#define HOLD_MS 200

typedef struct {
    CordonLink *from, *to;
    gboolean upload;
    const CordonBlanker *blanker; /* of a download */
    GByteArray *held;             /* not yet sent; NULL if there is nothing to blank or to sift */
    guint64 moved;
} Flow;

static void release(Flow *flow, gsize size)
{
    cordon_link_queue(flow->to, flow->held->data, size);
    g_byte_array_remove_range(flow->held, 0, (guint)size);
}

static gboolean is_holding(const Flow *flow)
{
    return flow->held && flow->held->len > 0;
}

static gboolean is_done(const Flow *flow)
{
    return flow->to->shut || flow->to->broken;
}

static gboolean wants_input(const Flow *flow)
{
    return !is_done(flow) && flow->to->queue->len == 0;
}

static void cut(Flow *flow)
{
    flow->from->broken = flow->to->broken = TRUE;
}

/* Returns: how much of what is held may be sent. */
static gsize sift(CordonConnection *connection, Flow *flow)
{
    if (cordon_sieve_feed(connection->sieve, flow->from->unread, flow->from->unread_size))
        return cordon_sieve_holds(connection->sieve, flow->held->len) ? 0 : flow->held->len;

    json_t *entry = cordon_connection_entry(connection);
    cordon_entry_deny(entry, "refused", CORDON_SIEVE_REASON, NULL);
    cordon_gateway_record(connection->gateway, "connection", entry);
    cut(flow);
    return 0;
}

static void pass_on(CordonConnection *connection, Flow *flow)
{
    CordonLink *from = flow->from;

    if (flow->held) {
        g_byte_array_append(flow->held, from->unread, (guint)from->unread_size);
        release(flow, flow->upload ? sift(connection, flow)
                                   : cordon_blanker_blank_piece(flow->blanker, flow->held->data,
                                                                flow->held->len));
    } else {
        cordon_link_queue(flow->to, from->unread, from->unread_size);
    }
    flow->moved += from->unread_size;
    cordon_link_consume(from, from->unread_size);
}

/* Returns: whether anything happened. */
static gboolean step(CordonConnection *connection, Flow *flow)
{
    CordonGateway *gateway = connection->gateway;

    if (!cordon_link_flush(flow->to) || is_done(flow))
        return FALSE;
    if (cordon_link_fill(flow->from)) {
        gsize size = flow->from->unread_size;

        if (!flow->upload)
            cordon_gateway_count(gateway, CORDON_COUNT_DOWNLOADED, size);
        if (!flow->upload || cordon_gateway_spend(gateway, CORDON_COUNT_UPLOADED, size, NULL))
            pass_on(connection, flow);
        else
            cut(flow);
    } else if (!flow->from->ended) {
        return FALSE;
    } else if (is_holding(flow)) {
        release(flow, flow->held->len);
    } else {
        cordon_link_shut(flow->to);
    }
    return TRUE;
}

void cordon_relay(CordonConnection *connection, const CordonUpstream *upstream)
{
    const CordonBlanker *blanker = cordon_upstream_blanker(upstream, connection);
    g_autoptr(GByteArray) held = blanker ? g_byte_array_new() : NULL;
    g_autoptr(GByteArray) unsifted =
        cordon_connection_sieve(connection) ? g_byte_array_new() : NULL;
    Flow up = { connection->guest, upstream->link, .upload = TRUE, .held = unsifted };
    Flow down = { upstream->link, connection->guest, .blanker = blanker, .held = held };

    if (unsifted && connection->route != CORDON_GATEWAY_RELAY)
        cordon_sieve_expect_frames(connection->sieve);
    for (;;) {
        gboolean moved = step(connection, &up);

        moved |= step(connection, &down);
        if (is_done(&up) && is_done(&down))
            break;
        int timeout = is_holding(&down) && wants_input(&down) ? HOLD_MS : -1;
        if (!moved && !cordon_link_wait_either(up.from, wants_input(&up), down.from,
                                               wants_input(&down), timeout))
            release(&down, held ? held->len : 0);
    }
    cordon_gateway_record(connection->gateway, "relay",
                          json_pack("{ss si sI sI}", "host", connection->host, "port",
                                    connection->port, "sent", (json_int_t)up.moved, "received",
                                    (json_int_t)down.moved));
}
