/* The host's end of the channel: everything here that comes from the guest is hostile. */
#include "channel/frames.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "wire/mux.h"

#define FAILURE_MAX 400

struct CordonChannel {
    CordonMux *mux;
    CordonPhase phase;
    bool has_streams; /* whether the guest's streams are the ones this channel knows */
    CordonChannelEvents events;
    void *data;
    char failure[FAILURE_MAX + 1];
};

typedef bool (*Handler)(CordonChannel *channel, uint32_t stream, CordonReader *body);

static bool on_ready(CordonChannel *channel, uint32_t stream, CordonReader *body)
{
    uint32_t version = cordon_take_u32(body);

    if (stream != 0 || !cordon_reader_done(body))
        return false;
    if (version != CORDON_PROTOCOL_VERSION) {
        snprintf(channel->failure, sizeof channel->failure,
                 "cordon-init speaks protocol %u, not %u; reinstall cordon", version,
                 CORDON_PROTOCOL_VERSION);
        return false;
    }
    channel->phase = CORDON_PHASE_READY;
    if (channel->events.ready != NULL)
        channel->events.ready(channel->data);
    return true;
}

static bool on_quiesced(CordonChannel *channel, uint32_t stream, CordonReader *body)
{
    if (stream != 0 || !cordon_reader_done(body))
        return false;
    channel->phase = CORDON_PHASE_QUIESCED;
    if (channel->events.quiesced != NULL)
        channel->events.quiesced(channel->data);
    return true;
}

/* CONNECT and LOOKUP both hold a name and a 16-bit number. */
static bool take_name(CordonReader *body, const char **name, uint16_t *number)
{
    *name = cordon_take_string(body, CORDON_HOST_NAME_MAX);

    uint32_t value = cordon_take_u32(body);
    *number = (uint16_t)value;
    return cordon_reader_done(body) && value <= UINT16_MAX && cordon_wire_name_is_valid(*name);
}

static bool on_connect(CordonChannel *channel, uint32_t stream, CordonReader *body)
{
    const char *name;
    uint16_t port;
    int fd = -1;

    if (!take_name(body, &name, &port) || port == 0 || !cordon_mux_accept(channel->mux, stream))
        return false;
    if (channel->events.connect != NULL &&
        cordon_mux_count(channel->mux, CORDON_SIDE_GUEST) <= CORDON_MAX_CONNECTIONS)
        fd = channel->events.connect(channel->data, name, port);
    cordon_mux_attach(channel->mux, stream, fd, fd);
    return true;
}

static bool on_lookup(CordonChannel *channel, uint32_t stream, CordonReader *body)
{
    const char *name;
    uint16_t type;

    if (stream != 0 || !take_name(body, &name, &type))
        return false;
    if (channel->events.lookup != NULL)
        channel->events.lookup(channel->data, name, type);
    return true;
}

static bool on_failure(CordonChannel *channel, uint32_t stream, CordonReader *body)
{
    if (stream == 0)
        snprintf(channel->failure, sizeof channel->failure, "%s",
                 cordon_take_string(body, CORDON_FRAME_MAX));
    return false;
}

#define IN(phase) (1u << CORDON_PHASE_##phase)
#define WORKING (IN(RUNNING) | IN(QUIESCING))

/* What the guest may send, and when. Stream frames have no handler: the mux checks them. */
static const struct {
    unsigned phases;
    Handler handle;
} messages[] = {
    [CORDON_MSG_DATA] = { WORKING, NULL },
    [CORDON_MSG_CREDIT] = { WORKING, NULL },
    [CORDON_MSG_EOF] = { WORKING, NULL },
    [CORDON_MSG_STOP] = { WORKING, NULL },
    [CORDON_MSG_READY] = { IN(BOOTING), on_ready },
    [CORDON_MSG_QUIESCED] = { IN(QUIESCING), on_quiesced },
    [CORDON_MSG_CONNECT] = { WORKING, on_connect },
    [CORDON_MSG_LOOKUP] = { WORKING, on_lookup },
    [CORDON_MSG_FAILURE] = { IN(BOOTING) | WORKING, on_failure },
};

static bool on_frame(void *data, uint8_t type, uint32_t stream, CordonReader *body)
{
    CordonChannel *channel = data;

    if (type >= sizeof messages / sizeof messages[0] ||
        !(messages[type].phases & 1u << channel->phase))
        return false;
    return messages[type].handle == NULL || messages[type].handle(channel, stream, body);
}

static void on_broken(void *data, const char *why)
{
    CordonChannel *channel = data;
    char copy[sizeof channel->failure]; /* outlives a channel that the callback frees */

    snprintf(copy, sizeof copy, "%s", channel->failure[0] != '\0' ? channel->failure : why);
    if (channel->events.failed != NULL)
        channel->events.failed(channel->data, copy);
}

CordonChannel *cordon_channel_new(CordonLoop *loop, int fd, CordonPhase phase,
                                  const CordonChannelEvents *events, void *data)
{
    static const CordonMuxEvents mux_events = { on_frame, on_broken };
    CordonChannel *channel = cordon_alloc(sizeof *channel);

    channel->phase = phase;
    channel->events = *events;
    channel->data = data;
    channel->mux = cordon_mux_new(loop, fd, CORDON_SIDE_HOST, &mux_events, channel);
    /* Whatever is opened early waits behind SETUP or RESUME. */
    cordon_mux_pause(channel->mux);
    return channel;
}

void cordon_channel_free(CordonChannel *channel)
{
    if (channel == NULL)
        return;
    cordon_mux_free(channel->mux);
    free(channel);
}

CordonPhase cordon_channel_phase(const CordonChannel *channel)
{
    return channel->phase;
}

static void start_running(CordonChannel *channel, uint8_t type, const CordonBuffer *body)
{
    channel->phase = CORDON_PHASE_RUNNING;
    channel->has_streams = true;
    cordon_mux_unpause(channel->mux, type, body);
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

/* Takes @fds, one for each of the service's streams, whose numbers are consecutive. */
static void open_service(CordonChannel *channel, CordonService service, uint32_t argument,
                         const int *fds)
{
    cordon_autobuffer CordonBuffer body = { 0 };

    cordon_put_u32(&body, service);
    cordon_put_u32(&body, argument);
    for (unsigned i = 0; i < cordon_service_streams(service); i++) {
        uint32_t stream = cordon_mux_allocate(channel->mux);

        if (i == 0)
            cordon_mux_send(channel->mux, CORDON_MSG_OPEN, stream, &body);
        cordon_mux_attach(channel->mux, stream, fds[i], fds[i]);
    }
}

bool cordon_channel_open(CordonChannel *channel, CordonService service, int *fds)
{
    int ours[CORDON_MAX_SERVICE_STREAMS];

    for (unsigned i = 0; i < cordon_service_streams(service); i++) {
        int pair[2];

        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0) {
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
    open_service(channel, service, 0, ours);
    return true;
}

void cordon_channel_dial(CordonChannel *channel, uint16_t port, int fd)
{
    const int fds[CORDON_MAX_SERVICE_STREAMS] = { fd };

    open_service(channel, CORDON_SERVICE_DIAL, port, fds);
}

void cordon_channel_quiesce(CordonChannel *channel)
{
    channel->phase = CORDON_PHASE_QUIESCING;
    cordon_mux_send(channel->mux, CORDON_MSG_QUIESCE, 0, NULL);
    cordon_mux_pause(channel->mux);
}

void cordon_channel_resume(CordonChannel *channel, const char *hostname)
{
    cordon_autobuffer CordonBuffer body = { 0 };

    cordon_wakeup_encode(&body);
    cordon_put_u32(&body, channel->has_streams);
    cordon_put_string(&body, hostname);
    start_running(channel, CORDON_MSG_RESUME, &body);
}
