/*
 * Reading never stops, since credit already bounds what
 * the peer can make us keep. Writing is queued, and the queue is kept short by stalling the
 * streams' sources, so that a keystroke never waits behind much.
 */
#include "decode/framer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define CONGESTED_AT (128 * 1024)
/* Only a peer that provokes replies and never reads them can make the queue this long. */
#define QUEUE_MAX (8 * 1024 * 1024)
#define READ_BATCH (128 * 1024)

struct CordonFramer {
    int fd;
    CordonWatch *watch;
    CordonFramerEvents events;
    void *data;
    CordonBuffer input, output;
    CordonBuffer waiting; /* frames queued during a pause */
    bool reopens, paused, dispatching, broken;
};

bool cordon_framer_is_congested(const CordonFramer *framer)
{
    return framer->paused || framer->output.length >= CONGESTED_AT;
}

static void flush(CordonFramer *framer)
{
    size_t sent = 0;

    if (framer->broken)
        return;
    while (sent < framer->output.length) {
        ssize_t n = write(framer->fd, framer->output.data + sent, framer->output.length - sent);

        if (n <= 0)
            break; /* a closed channel is noticed by reading */
        sent += (size_t)n;
    }
    cordon_buffer_consume(&framer->output, sent);
    cordon_watch_set(framer->watch,
                     CORDON_READABLE | (framer->output.length ? CORDON_WRITABLE : 0));
    if (!cordon_framer_is_congested(framer))
        framer->events.clear(framer->data);
}

static void put_frame(CordonBuffer *queue, uint8_t type, uint32_t stream, const CordonBuffer *body)
{
    size_t length = body != NULL ? body->length : 0;

    cordon_put_u32(queue, (uint32_t)length << 8 | type);
    cordon_put_u32(queue, stream);
    if (body != NULL)
        cordon_buffer_append(queue, body->data, length);
}

void cordon_framer_send(CordonFramer *framer, uint8_t type, uint32_t stream,
                        const CordonBuffer *body)
{
    put_frame(framer->paused ? &framer->waiting : &framer->output, type, stream, body);
    if (!framer->dispatching)
        flush(framer);
}

/* Returns why the channel is broken, or NULL. */
static const char *handle_input(CordonFramer *framer)
{
    CordonReader input = { framer->input.data, framer->input.length, false };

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
        if (!framer->events.frame(framer->data, (uint8_t)word, stream,
                                  (CordonReader){ body, length, false }))
            return "an unexpected message arrived on the channel";
        input = frame;
    }
    cordon_buffer_consume(&framer->input, framer->input.length - input.left);
    if (framer->output.length + framer->waiting.length > QUEUE_MAX)
        return "the other end of the channel sends but does not read";
    return NULL;
}

/* Returns false at the end of the channel. A virtio port yields only a page per read. */
static bool fill_input(CordonFramer *framer)
{
    for (size_t total = 0; total < READ_BATCH;) {
        ssize_t n = read(framer->fd, cordon_buffer_reserve(&framer->input, READ_BATCH), READ_BATCH);

        /* A virtio port reads as closed for as long as QEMU is reconnecting it. */
        if (n == 0 && framer->reopens) {
            usleep(1000);
            break;
        }
        if (n <= 0)
            return n < 0 && (errno == EAGAIN || errno == EINTR);
        framer->input.length += (size_t)n;
        total += (size_t)n;
    }
    return true;
}

static void on_channel(void *data, unsigned events)
{
    CordonFramer *framer = data;
    const char *why = NULL;

    if (events & CORDON_READABLE) {
        bool open = fill_input(framer);

        framer->dispatching = true;
        why = handle_input(framer);
        framer->dispatching = false;
        if (why == NULL && !open)
            why = "the virtual machine stopped";
    }
    if (why == NULL) {
        flush(framer);
        return;
    }
    framer->broken = true;
    cordon_watch_set(framer->watch, 0);
    framer->events.broken(framer->data, why);
}

CordonFramer *cordon_framer_new(CordonLoop *loop, int fd, bool reopens,
                                const CordonFramerEvents *events, void *data)
{
    CordonFramer *framer = cordon_alloc(sizeof *framer);

    *framer = (CordonFramer){ .fd = fd, .reopens = reopens, .events = *events, .data = data };
    fcntl(fd, F_SETFL, O_NONBLOCK);
    framer->watch = cordon_watch_new(loop, fd, CORDON_READABLE, on_channel, framer);
    return framer;
}

void cordon_framer_free(CordonFramer *framer)
{
    cordon_watch_free(framer->watch);
    close(framer->fd);
    cordon_buffer_clear(&framer->input);
    cordon_buffer_clear(&framer->output);
    cordon_buffer_clear(&framer->waiting);
    free(framer);
}

void cordon_framer_pause(CordonFramer *framer)
{
    framer->paused = true;
}

void cordon_framer_unpause(CordonFramer *framer, uint8_t type, const CordonBuffer *body)
{
    framer->paused = false;
    if (type != 0)
        put_frame(&framer->output, type, 0, body);
    cordon_buffer_append(&framer->output, framer->waiting.data, framer->waiting.length);
    cordon_buffer_clear(&framer->waiting);
    flush(framer);
}

void cordon_framer_forget(CordonFramer *framer)
{
    cordon_buffer_clear(&framer->waiting);
}
