/*
 * Frames over the channel's descriptor. Reading never stops, since credit already bounds what
 * the peer can make us keep. Writing is queued, and the queue is kept short by stalling the
 * streams' sources, so that a keystroke never waits behind much.
 */
#include "wire/mux-private.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define CONGESTED_AT (128 * 1024)
/* Only a peer that provokes replies and never reads them can make the queue this long. */
#define QUEUE_MAX (8 * 1024 * 1024)
#define READ_BATCH (128 * 1024)

bool cordon_mux_is_congested(const CordonMux *mux)
{
    return mux->paused || mux->output.length >= CONGESTED_AT;
}

static void flush(CordonMux *mux)
{
    size_t sent = 0;

    if (mux->broken)
        return;
    while (sent < mux->output.length) {
        ssize_t n = write(mux->fd, mux->output.data + sent, mux->output.length - sent);

        if (n <= 0)
            break; /* a closed channel is noticed by reading */
        sent += (size_t)n;
    }
    cordon_buffer_consume(&mux->output, sent);
    cordon_watch_set(mux->watch, CORDON_READABLE | (mux->output.length ? CORDON_WRITABLE : 0));
    if (mux->any_stalled && !cordon_mux_is_congested(mux))
        cordon_streams_wake(mux);
}

static void put_frame(CordonBuffer *queue, uint8_t type, uint32_t stream, const CordonBuffer *body)
{
    size_t length = body != NULL ? body->length : 0;

    cordon_put_u32(queue, (uint32_t)length << 8 | type);
    cordon_put_u32(queue, stream);
    if (body != NULL)
        cordon_buffer_append(queue, body->data, length);
}

void cordon_mux_send(CordonMux *mux, uint8_t type, uint32_t stream, const CordonBuffer *body)
{
    put_frame(mux->paused ? &mux->waiting : &mux->output, type, stream, body);
    if (!mux->dispatching)
        flush(mux);
}

static bool handle_frame(CordonMux *mux, uint8_t type, uint32_t stream, CordonReader body)
{
    CordonReader copy = body;

    if (!mux->events.frame(mux->data, type, stream, &copy))
        return false;
    return type < CORDON_MSG_DATA || type > CORDON_MSG_STOP ||
           cordon_streams_receive(mux, type, stream, &body);
}

/* Returns why the channel is broken, or NULL. */
static const char *handle_input(CordonMux *mux)
{
    CordonReader input = { mux->input.data, mux->input.length, false };

    while (input.left >= CORDON_FRAME_HEADER) {
        CordonReader frame = input;
        uint32_t word = cordon_take_u32(&frame);
        uint32_t stream = cordon_take_u32(&frame);
        size_t length = word >> 8;

        if (length > CORDON_FRAME_MAX)
            return "an oversized frame arrived on the channel";

        const uint8_t *body = cordon_take(&frame, length);
        if (body == NULL)
            break;
        if (!handle_frame(mux, (uint8_t)word, stream, (CordonReader){ body, length, false }))
            return "an unexpected message arrived on the channel";
        input = frame;
    }
    cordon_buffer_consume(&mux->input, mux->input.length - input.left);
    if (mux->output.length + mux->waiting.length > QUEUE_MAX)
        return "the other end of the channel sends but does not read";
    return NULL;
}

/* Returns false at the end of the channel. A virtio port yields only a page per read. */
static bool fill_input(CordonMux *mux)
{
    for (size_t total = 0; total < READ_BATCH;) {
        ssize_t n = read(mux->fd, cordon_buffer_reserve(&mux->input, READ_BATCH), READ_BATCH);

        /* A virtio port reads as closed for as long as QEMU is reconnecting it. */
        if (n == 0 && mux->side == CORDON_SIDE_GUEST) {
            usleep(1000);
            break;
        }
        if (n <= 0)
            return n < 0 && (errno == EAGAIN || errno == EINTR);
        mux->input.length += (size_t)n;
        total += (size_t)n;
    }
    return true;
}

static void on_channel(void *data, unsigned events)
{
    CordonMux *mux = data;
    const char *why = NULL;

    if (events & CORDON_READABLE) {
        bool open = fill_input(mux);

        mux->dispatching = true;
        why = handle_input(mux);
        mux->dispatching = false;
        if (why == NULL && !open)
            why = "the virtual machine stopped";
    }
    if (why == NULL) {
        flush(mux);
        return;
    }
    mux->broken = true;
    cordon_watch_set(mux->watch, 0);
    cordon_streams_reset(mux);
    mux->events.broken(mux->data, why);
}

CordonMux *cordon_mux_new(CordonLoop *loop, int fd, CordonSide side, const CordonMuxEvents *events,
                          void *data)
{
    CordonMux *mux = cordon_alloc(sizeof *mux);

    *mux = (CordonMux){ .loop = loop, .fd = fd, .side = side, .events = *events, .data = data };
    fcntl(fd, F_SETFL, O_NONBLOCK);
    mux->watch = cordon_watch_new(loop, fd, CORDON_READABLE, on_channel, mux);
    cordon_streams_reset(mux);
    return mux;
}

void cordon_mux_free(CordonMux *mux)
{
    if (mux == NULL)
        return;
    cordon_streams_reset(mux);
    cordon_watch_free(mux->watch);
    close(mux->fd);
    cordon_buffer_clear(&mux->input);
    cordon_buffer_clear(&mux->output);
    cordon_buffer_clear(&mux->waiting);
    free(mux);
}

void cordon_mux_pause(CordonMux *mux)
{
    mux->paused = true;
}

void cordon_mux_unpause(CordonMux *mux, uint8_t type, const CordonBuffer *body)
{
    mux->paused = false;
    if (type != 0)
        put_frame(&mux->output, type, 0, body);
    cordon_buffer_append(&mux->output, mux->waiting.data, mux->waiting.length);
    cordon_buffer_clear(&mux->waiting);
    flush(mux);
}

void cordon_mux_reset(CordonMux *mux)
{
    cordon_streams_reset(mux);
    cordon_buffer_clear(&mux->waiting);
}
