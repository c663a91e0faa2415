#include "vm/channel.h"

#include "base/fdpass.h"
#include "base/text.h"
#include "os/os.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

/* Room for an answer to every connection that a guest may have, and as many again of our own. */
#define QUEUE_MAX (2 * CORDON_MAX_CONNECTIONS)

typedef struct {
    CordonBuffer packet;
    int fds[CORDON_MAX_SERVICE_STREAMS];
    guint n_fds;
} Order;

struct CordonChannel {
    int line;
    CordonWatch *watch; /* NULL once it has failed */
    GQueue orders;      /* for which the line has no room yet */
    bool deaf;          /* it let that queue fill */
    CordonPhase phase;
    bool has_streams; /* whether the guest's streams are the ones this channel knows */
    CordonChannelEvents events;
    void *data;
};

static void drop_fds(Order *order)
{
    while (order->n_fds > 0)
        close(order->fds[--order->n_fds]);
}

static void order_free(gpointer data)
{
    Order *order = data;

    cordon_buffer_clear(&order->packet);
    drop_fds(order);
    g_free(order);
}

static void flush(CordonChannel *channel)
{
    Order *order;

    while ((order = g_queue_peek_head(&channel->orders)) != NULL) {
        if (cordon_fdpass_send(channel->line, order->packet.data, order->packet.length, order->fds,
                               order->n_fds)) {
            order_free(g_queue_pop_head(&channel->orders));
        } else if (errno == EAGAIN) {
            break;
        } else if (order->n_fds > 0) {
            /* Too many may be on their way. Without them the order only closes its streams. */
            drop_fds(order);
        } else {
            /* Going on without an order would leave the two ends at odds. */
            cordon_os_hang_up(channel->line);
            g_queue_clear_full(&channel->orders, order_free);
        }
    }
    cordon_watch_set(channel->watch, CORDON_READABLE | (order != NULL ? CORDON_WRITABLE : 0));
}

/* Takes @fds. @body may be NULL. */
static void give(CordonChannel *channel, CordonChannelOrder head, const CordonBuffer *body,
                 const int *fds, guint n_fds)
{
    Order *order = g_new0(Order, 1);

    cordon_buffer_append(&order->packet, &head, sizeof head);
    if (body != NULL)
        cordon_buffer_append(&order->packet, body->data, body->length);
    for (; order->n_fds < n_fds; order->n_fds++)
        order->fds[order->n_fds] = fds[order->n_fds];
    if (channel->orders.length >= QUEUE_MAX) {
        channel->deaf = true;
        /* Only the loop may call @failed, and this wakes it. */
        shutdown(channel->line, SHUT_RD);
    }
    if (channel->deaf || channel->watch == NULL) {
        order_free(order);
        return;
    }
    g_queue_push_tail(&channel->orders, order);
    flush(channel);
}

static void fail(CordonChannel *channel, const char *why)
{
    g_autofree char *shown = cordon_text_escape(why);

    g_clear_pointer(&channel->watch, cordon_watch_free);
    if (channel->events.failed != NULL)
        channel->events.failed(channel->data, shown);
}

static void answer_connect(CordonChannel *channel, const CordonChannelReport *report)
{
    int fd = -1;

    if (channel->events.connect != NULL)
        fd = channel->events.connect(channel->data, report->text, (uint16_t)report->number);
    give(channel, (CordonChannelOrder){ CORDON_ORDER_ATTACH, report->stream }, NULL, &fd, fd >= 0);
}

static void reach(CordonChannel *channel, CordonPhase phase, void (*tell)(void *data))
{
    channel->phase = phase;
    if (tell != NULL)
        tell(channel->data);
}

static void handle(CordonChannel *channel, const CordonChannelReport *report)
{
    if (report->kind == CORDON_FROM_GUEST_READY)
        reach(channel, CORDON_PHASE_READY, channel->events.ready);
    else if (report->kind == CORDON_FROM_GUEST_QUIESCED)
        reach(channel, CORDON_PHASE_QUIESCED, channel->events.quiesced);
    else if (report->kind == CORDON_FROM_GUEST_CONNECT)
        answer_connect(channel, report);
    else if (report->kind == CORDON_FROM_GUEST_FAILURE)
        fail(channel, report->text);
    else if (channel->events.lookup != NULL)
        channel->events.lookup(channel->data, report->text, (uint16_t)report->number);
}

/* One report a turn, so that a flood of them starves nothing else in the loop. */
static void on_line(void *data, unsigned events)
{
    CordonChannel *channel = data;
    CordonChannelReport report;
    char bytes[sizeof report];

    if (events & CORDON_WRITABLE)
        flush(channel);

    ssize_t size = cordon_fdpass_receive_bytes(channel->line, bytes, sizeof bytes, MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN)
        return;
    if (channel->deaf)
        fail(channel, "cordon-channel does not take its orders");
    else if (size <= 0)
        fail(channel, "cordon-channel fell silent");
    else if (!cordon_channel_report_read_guest(bytes, (gsize)size, channel->phase, &report))
        fail(channel, "cordon-channel sent a malformed message");
    else
        handle(channel, &report);
}

CordonChannel *cordon_channel_new(CordonLoop *loop, int fd, CordonPhase phase,
                                  const CordonChannelEvents *events, void *data)
{
    CordonChannel *channel = g_new(CordonChannel, 1);

    *channel = (CordonChannel){ .line = fd, .phase = phase, .events = *events, .data = data };
    channel->watch = cordon_watch_new(loop, fd, CORDON_READABLE, on_line, channel);
    give(channel, (CordonChannelOrder){ CORDON_ORDER_BEGIN, phase }, NULL, NULL, 0);
    return channel;
}

void cordon_channel_free(CordonChannel *channel)
{
    if (channel == NULL)
        return;
    g_queue_clear_full(&channel->orders, order_free);
    cordon_watch_free(channel->watch);
    close(channel->line);
    g_free(channel);
}

CordonPhase cordon_channel_phase(const CordonChannel *channel)
{
    return channel->phase;
}

static void start_running(CordonChannel *channel, CordonMessageType type, const CordonBuffer *body)
{
    channel->phase = CORDON_PHASE_RUNNING;
    channel->has_streams = true;
    give(channel, (CordonChannelOrder){ CORDON_ORDER_RUN, type }, body, NULL, 0);
}

bool cordon_channel_setup(CordonChannel *channel, const CordonSetup *setup)
{
    cordon_autobuffer CordonBuffer body = { 0 };

    cordon_wakeup_encode(&body);
    cordon_setup_encode(&body, setup);
    if (body.length > CORDON_FRAME_MAX) {
        errno = EMSGSIZE;
        return false;
    }
    start_running(channel, CORDON_MSG_SETUP, &body);
    return true;
}

bool cordon_channel_open(CordonChannel *channel, CordonService service, int *fds)
{
    int ours[CORDON_MAX_SERVICE_STREAMS];

    for (unsigned i = 0; i < cordon_service_streams(service); i++) {
        int pair[2];

        if (cordon_os_stream_pair(pair) < 0) {
            while (i-- > 0) {
                close(ours[i]);
                close(fds[i]);
                fds[i] = -1;
            }
            return false;
        }
        ours[i] = pair[0];
        fds[i] = pair[1];
    }
    give(channel, (CordonChannelOrder){ CORDON_ORDER_OPEN, service }, NULL, ours,
         cordon_service_streams(service));
    return true;
}

void cordon_channel_dial(CordonChannel *channel, uint16_t port, int fd)
{
    give(channel, (CordonChannelOrder){ CORDON_ORDER_OPEN, CORDON_SERVICE_DIAL, port }, NULL, &fd,
         1);
}

void cordon_channel_quiesce(CordonChannel *channel)
{
    channel->phase = CORDON_PHASE_QUIESCING;
    give(channel, (CordonChannelOrder){ CORDON_ORDER_QUIESCE }, NULL, NULL, 0);
}

void cordon_channel_resume(CordonChannel *channel, const char *hostname)
{
    cordon_autobuffer CordonBuffer body = { 0 };

    cordon_wakeup_encode(&body);
    cordon_put_u32(&body, channel->has_streams);
    cordon_put_string(&body, hostname);
    start_running(channel, CORDON_MSG_RESUME, &body);
}
