/*
 * Streams, each pumped from a source descriptor and to a sink.
 *
 * A sender may have CORDON_STREAM_WINDOW bytes unacknowledged, and the receiver gives credit
 * back only for what its sink has taken, so back-pressure reaches from one end to the other.
 *
 * Each direction closes by itself: EOF when our source ends, STOP when our sink does. A stream
 * is forgotten once both are closed here. Numbers are never reused, so the frames that were
 * already on their way are recognised and dropped.
 */
#include "decode/mux.h"

#include "decode/framer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

/* What a source may still send into a congested channel: a keystroke, but not a download. */
#define TRICKLE 1024
#define BUCKETS 256
#define CREDIT_BATCH (CORDON_STREAM_WINDOW / 4)

typedef struct {
    int fd;
    CordonWatch *watch;
    bool closed;
} End;

typedef struct CordonStream CordonStream;

struct CordonMux {
    CordonLoop *loop;
    CordonFramer *framer;
    CordonPeer side;
    CordonMuxEvents events;
    void *data;

    CordonStream *streams[BUCKETS];
    /* Both by the side that opens, CORDON_PEER_HOST or CORDON_PEER_GUEST. */
    uint32_t next_number[3];
    unsigned n_streams[3];
    bool any_stalled;
};

struct CordonStream {
    CordonMux *mux;
    CordonStream *next;
    uint32_t number;
    End source, sink;
    bool attached;
    bool shared; /* one descriptor is both ends, and the source holds it and its watch */

    size_t credit; /* what we may send */
    bool stalled, finishing;

    size_t window; /* what the peer may send */
    size_t owed;   /* delivered, and not yet credited */
    CordonBuffer pending;
    bool peer_ended;
};

static CordonPeer opener_of(uint32_t number)
{
    return number % 2 ? CORDON_PEER_HOST : CORDON_PEER_GUEST;
}

static CordonStream **find(CordonMux *mux, uint32_t number)
{
    CordonStream **link = &mux->streams[number % BUCKETS];

    while (*link != NULL && (*link)->number != number)
        link = &(*link)->next;
    return link;
}

static uint32_t create(CordonMux *mux, CordonPeer opener)
{
    CordonStream *stream = cordon_alloc(sizeof *stream);

    stream->mux = mux;
    stream->number = mux->next_number[opener];
    stream->source.fd = stream->sink.fd = -1;
    stream->credit = stream->window = CORDON_STREAM_WINDOW;
    *find(mux, stream->number) = stream;
    mux->next_number[opener] += 2;
    mux->n_streams[opener]++;
    return stream->number;
}

static void release(End *end)
{
    cordon_watch_free(end->watch);
    if (end->fd >= 0)
        close(end->fd);
    end->watch = NULL;
    end->fd = -1;
}

/* Closing a socket with bytes unread would show its peer a reset in place of the end. */
static void discard_unread(int fd)
{
    char bytes[16384];

    for (int i = 0; i < 64 && recv(fd, bytes, sizeof bytes, MSG_DONTWAIT) > 0; i++)
        continue;
}

static void destroy(CordonStream *stream)
{
    *find(stream->mux, stream->number) = stream->next;
    stream->mux->n_streams[opener_of(stream->number)]--;
    if (stream->shared)
        discard_unread(stream->source.fd);
    release(&stream->source);
    release(&stream->sink);
    cordon_buffer_clear(&stream->pending);
    free(stream);
}

static void close_source(CordonStream *stream)
{
    if (stream->source.closed)
        return;
    stream->source.closed = true;
    if (stream->shared)
        shutdown(stream->source.fd, SHUT_RD);
    else
        release(&stream->source);
    cordon_mux_send(stream->mux, CORDON_MSG_EOF, stream->number, NULL);
}

static void close_sink(CordonStream *stream)
{
    if (stream->sink.closed)
        return;
    stream->sink.closed = true;
    cordon_buffer_clear(&stream->pending);
    if (stream->shared)
        shutdown(stream->source.fd, SHUT_WR);
    else
        release(&stream->sink);
    if (!stream->peer_ended)
        cordon_mux_send(stream->mux, CORDON_MSG_STOP, stream->number, NULL);
}

static bool may_read(const CordonStream *stream)
{
    return stream->attached && !stream->source.closed && stream->credit > 0 && !stream->stalled;
}

static void read_source(CordonStream *stream)
{
    uint8_t bytes[CORDON_FRAME_MAX];
    bool congested = !stream->finishing && cordon_framer_is_congested(stream->mux->framer);
    size_t room = congested ? TRICKLE : sizeof bytes;
    ssize_t n = read(stream->source.fd, bytes, room < stream->credit ? room : stream->credit);

    if (n > 0) {
        stream->credit -= (size_t)n;
        if (congested)
            stream->stalled = stream->mux->any_stalled = true;
        cordon_mux_send(stream->mux, CORDON_MSG_DATA, stream->number,
                        &(CordonBuffer){ .data = bytes, .length = (size_t)n });
    } else if (n == 0 || errno != EAGAIN || stream->finishing) {
        close_source(stream);
    }
}

/* Returns how much the sink took; it may have closed. */
static size_t write_sink(CordonStream *stream, const uint8_t *bytes, size_t count)
{
    ssize_t n = write(stream->shared ? stream->source.fd : stream->sink.fd, bytes, count);

    if (n < 0) {
        if (errno != EAGAIN)
            close_sink(stream);
        return 0;
    }
    stream->owed += (size_t)n;
    if (stream->owed >= CREDIT_BATCH) {
        cordon_autobuffer CordonBuffer body = { 0 };

        cordon_put_u32(&body, (uint32_t)stream->owed);
        stream->window += stream->owed;
        stream->owed = 0;
        cordon_mux_send(stream->mux, CORDON_MSG_CREDIT, stream->number, &body);
    }
    return (size_t)n;
}

static void update_watches(CordonStream *stream)
{
    unsigned reading = may_read(stream) ? CORDON_READABLE : 0;
    unsigned writing = stream->pending.length > 0 ? CORDON_WRITABLE : 0;

    if (stream->source.watch != NULL)
        cordon_watch_set(stream->source.watch, reading | (stream->shared ? writing : 0));
    if (stream->sink.watch != NULL)
        cordon_watch_set(stream->sink.watch, writing);
}

/* Follows every change to a stream, and may free it. */
static void settle(CordonStream *stream)
{
    if (!stream->attached)
        return;
    /* An empty source wakes nobody, so a finishing stream has to look for itself. */
    while (stream->finishing && may_read(stream))
        read_source(stream);
    if (stream->peer_ended && stream->pending.length == 0)
        close_sink(stream);
    if (stream->source.closed && stream->sink.closed)
        destroy(stream);
    else
        update_watches(stream);
}

static void on_ready(void *data, unsigned events)
{
    CordonStream *stream = data;

    if ((events & CORDON_WRITABLE) && stream->pending.length > 0) {
        size_t taken = write_sink(stream, stream->pending.data, stream->pending.length);

        cordon_buffer_consume(&stream->pending, taken);
        if (stream->pending.length == 0)
            cordon_buffer_clear(&stream->pending);
    }
    if ((events & CORDON_READABLE) && may_read(stream))
        read_source(stream);
    settle(stream);
}

static bool receive_data(CordonStream *stream, const uint8_t *bytes, size_t count)
{
    size_t taken = 0;

    if (count == 0 || count > stream->window || stream->peer_ended)
        return false;
    stream->window -= count;
    if (stream->attached && !stream->sink.closed && stream->pending.length == 0)
        taken = write_sink(stream, bytes, count);
    if (!stream->sink.closed)
        cordon_buffer_append(&stream->pending, bytes + taken, count - taken);
    return true;
}

static bool receive(CordonStream *stream, uint8_t type, CordonReader *body)
{
    size_t amount;

    switch (type) {
    case CORDON_MSG_DATA:
        return receive_data(stream, body->next, body->left);
    case CORDON_MSG_CREDIT:
        amount = cordon_take_u32(body);
        if (amount > CORDON_STREAM_WINDOW - stream->credit)
            return false;
        stream->credit += amount;
        break;
    case CORDON_MSG_EOF:
        stream->peer_ended = true;
        break;
    default:
        close_source(stream);
        break;
    }
    return cordon_reader_done(body);
}

static bool on_frame(void *data, uint8_t type, uint32_t number, CordonReader body)
{
    CordonMux *mux = data;
    CordonReader copy = body;

    if (!mux->events.frame(mux->data, type, number, &copy))
        return false;
    if (type < CORDON_MSG_DATA || type > CORDON_MSG_STOP)
        return true;

    CordonStream *stream = *find(mux, number);
    if (stream == NULL)
        return number != 0 && number < mux->next_number[opener_of(number)];
    if (!receive(stream, type, &body))
        return false;
    settle(stream);
    return true;
}

/* Restarts the sources that stalled on congestion. */
static void on_clear(void *data)
{
    CordonMux *mux = data;

    if (!mux->any_stalled)
        return;
    mux->any_stalled = false;
    for (size_t i = 0; i < BUCKETS; i++) {
        for (CordonStream *stream = mux->streams[i]; stream != NULL; stream = stream->next) {
            stream->stalled = false;
            update_watches(stream);
        }
    }
}

/* Without a word to the peer. */
static void drop_streams(CordonMux *mux)
{
    for (size_t i = 0; i < BUCKETS; i++) {
        for (CordonStream *stream = mux->streams[i], *next; stream != NULL; stream = next) {
            next = stream->next;
            destroy(stream);
        }
    }
    mux->next_number[CORDON_PEER_HOST] = CORDON_PEER_HOST;
    mux->next_number[CORDON_PEER_GUEST] = CORDON_PEER_GUEST;
}

static void on_broken(void *data, const char *why)
{
    CordonMux *mux = data;

    drop_streams(mux);
    mux->events.broken(mux->data, why);
}

CordonMux *cordon_mux_new(CordonLoop *loop, int fd, CordonPeer side, const CordonMuxEvents *events,
                          void *data)
{
    static const CordonFramerEvents framer_events = { on_frame, on_clear, on_broken };
    CordonMux *mux = cordon_alloc(sizeof *mux);

    *mux = (CordonMux){ .loop = loop, .side = side, .events = *events, .data = data };
    mux->framer = cordon_framer_new(loop, fd, side == CORDON_PEER_GUEST, &framer_events, mux);
    drop_streams(mux);
    return mux;
}

void cordon_mux_free(CordonMux *mux)
{
    if (mux == NULL)
        return;
    drop_streams(mux);
    cordon_framer_free(mux->framer);
    free(mux);
}

void cordon_mux_send(CordonMux *mux, uint8_t type, uint32_t stream, const CordonBuffer *body)
{
    cordon_framer_send(mux->framer, type, stream, body);
}

void cordon_mux_pause(CordonMux *mux)
{
    cordon_framer_pause(mux->framer);
}

void cordon_mux_unpause(CordonMux *mux, uint8_t type, const CordonBuffer *body)
{
    cordon_framer_unpause(mux->framer, type, body);
}

void cordon_mux_reset(CordonMux *mux)
{
    drop_streams(mux);
    cordon_framer_forget(mux->framer);
}

uint32_t cordon_mux_allocate(CordonMux *mux)
{
    return create(mux, mux->side);
}

bool cordon_mux_accept(CordonMux *mux, uint32_t number)
{
    CordonPeer peer = mux->side == CORDON_PEER_HOST ? CORDON_PEER_GUEST : CORDON_PEER_HOST;

    if (number != mux->next_number[peer] || number > UINT32_MAX - 2)
        return false;
    create(mux, peer);
    return true;
}

static void open_end(CordonStream *stream, End *end, int fd)
{
    if (fd < 0)
        return;
    fcntl(fd, F_SETFL, O_NONBLOCK);
    end->fd = fd;
    end->watch = cordon_watch_new(stream->mux->loop, fd, 0, on_ready, stream);
}

void cordon_mux_attach(CordonMux *mux, uint32_t number, int source, int sink)
{
    CordonStream *stream = *find(mux, number);

    stream->attached = true;
    stream->shared = source >= 0 && source == sink;
    open_end(stream, &stream->source, source);
    if (!stream->shared)
        open_end(stream, &stream->sink, sink);

    if (source < 0)
        close_source(stream);
    else if (stream->source.closed && stream->shared)
        shutdown(source, SHUT_RD); /* STOP came first */
    else if (stream->source.closed)
        release(&stream->source);
    if (sink < 0)
        close_sink(stream);
    settle(stream);
}

void cordon_mux_finish(CordonMux *mux, uint32_t number)
{
    CordonStream *stream = *find(mux, number);

    if (stream == NULL)
        return;
    stream->finishing = true;
    stream->stalled = false;
    close_sink(stream);
    settle(stream);
}

void cordon_mux_close(CordonMux *mux, uint32_t number)
{
    CordonStream *stream = *find(mux, number);

    if (stream == NULL)
        return;
    close_source(stream);
    close_sink(stream);
    destroy(stream);
}

void cordon_mux_prefix(CordonMux *mux, uint32_t number, const CordonBuffer *bytes)
{
    CordonStream *stream = *find(mux, number);
    size_t count = bytes->length < CORDON_FRAME_MAX ? bytes->length : CORDON_FRAME_MAX;

    if (count == 0 || count > stream->credit || stream->source.closed)
        return;
    stream->credit -= count;
    cordon_mux_send(mux, CORDON_MSG_DATA, number,
                    &(CordonBuffer){ .data = bytes->data, .length = count });
}

unsigned cordon_mux_count(const CordonMux *mux, CordonPeer opener)
{
    return mux->n_streams[opener];
}
