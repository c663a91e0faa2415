/* Everything here that comes from the guest is hostile. */
#include "channel/frames.h"

#include "base/file.h"
#include "channel/exit.h"
#include "decode/mux.h"
#include "os/os.h"

#include <stdio.h>

#define FAILURE_MAX 400

struct CordonFrames {
    CordonLoop *loop;
    CordonMux *mux;
    int fd; /* the mux's */
    CordonPhase phase;
    bool broken;
    CordonFramesEvents events;
    void *data;
    char failure[FAILURE_MAX + 1];
};

typedef bool (*Handler)(CordonFrames *frames, uint32_t stream, CordonReader *body);

static bool on_ready(CordonFrames *frames, uint32_t stream, CordonReader *body)
{
    uint32_t version = cordon_take_u32(body);

    if (stream != 0 || !cordon_reader_done(body))
        return false;
    if (version != CORDON_PROTOCOL_VERSION) {
        snprintf(frames->failure, sizeof frames->failure,
                 "cordon-init speaks protocol %u, not %u; reinstall cordon", version,
                 CORDON_PROTOCOL_VERSION);
        return false;
    }
    frames->phase = CORDON_PHASE_READY;
    frames->events.report(frames->data, &(CordonChannelReport){ CORDON_FROM_GUEST_READY });
    return true;
}

static bool on_quiesced(CordonFrames *frames, uint32_t stream, CordonReader *body)
{
    if (stream != 0 || !cordon_reader_done(body))
        return false;
    frames->phase = CORDON_PHASE_QUIESCED;
    frames->events.report(frames->data, &(CordonChannelReport){ CORDON_FROM_GUEST_QUIESCED });
    return true;
}

/* CONNECT and LOOKUP both hold a name and a 16-bit number. */
static bool take_name(CordonReader *body, CordonChannelReport *report)
{
    g_strlcpy(report->text, cordon_take_string(body, CORDON_HOST_NAME_MAX), sizeof report->text);
    report->number = cordon_take_u32(body);
    return cordon_reader_done(body) && report->number <= UINT16_MAX &&
           cordon_wire_name_is_valid(report->text);
}

static bool on_connect(CordonFrames *frames, uint32_t stream, CordonReader *body)
{
    CordonChannelReport report = { CORDON_FROM_GUEST_CONNECT, stream };

    if (!take_name(body, &report) || report.number == 0 || !cordon_mux_accept(frames->mux, stream))
        return false;
    if (cordon_mux_count(frames->mux, CORDON_PEER_GUEST) <= CORDON_MAX_CONNECTIONS)
        frames->events.report(frames->data, &report);
    else
        cordon_mux_attach(frames->mux, stream, -1, -1);
    return true;
}

static bool on_lookup(CordonFrames *frames, uint32_t stream, CordonReader *body)
{
    CordonChannelReport report = { CORDON_FROM_GUEST_LOOKUP };

    if (stream != 0 || !take_name(body, &report))
        return false;
    frames->events.report(frames->data, &report);
    return true;
}

static bool on_failure(CordonFrames *frames, uint32_t stream, CordonReader *body)
{
    if (stream == 0)
        g_strlcpy(frames->failure, cordon_take_string(body, CORDON_FRAME_MAX),
                  sizeof frames->failure);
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
    CordonFrames *frames = data;

    if (type >= G_N_ELEMENTS(messages) || !(messages[type].phases & 1u << frames->phase))
        return false;
    return messages[type].handle == NULL || messages[type].handle(frames, stream, body);
}

static void on_broken(void *data, const char *why)
{
    CordonFrames *frames = data;
    CordonChannelReport report = { CORDON_FROM_GUEST_FAILURE };
    bool explained = frames->failure[0] != '\0';

    frames->broken = true;
    /* Why a machine has gone is for its monitor to say. */
    if (!explained && cordon_os_is_hung_up(frames->fd)) {
        frames->events.closed(frames->data);
        return;
    }
    g_strlcpy(report.text, explained ? frames->failure : why, sizeof report.text);
    frames->events.report(frames->data, &report);
}

CordonFrames *cordon_frames_new(CordonLoop *loop, int fd, CordonPhase phase,
                                const CordonFramesEvents *events, void *data)
{
    static const CordonMuxEvents mux_events = { on_frame, on_broken };
    CordonFrames *frames = g_new(CordonFrames, 1);

    *frames =
        (CordonFrames){ .loop = loop, .fd = fd, .phase = phase, .events = *events, .data = data };
    frames->mux = cordon_mux_new(loop, fd, CORDON_PEER_HOST, &mux_events, frames);
    /* Whatever is opened early waits behind SETUP or RESUME. */
    cordon_mux_pause(frames->mux);
    return frames;
}

void cordon_frames_free(CordonFrames *frames)
{
    cordon_mux_free(frames->mux);
    g_free(frames);
}

void cordon_frames_run(CordonFrames *frames, uint8_t type, const CordonBuffer *body)
{
    frames->phase = CORDON_PHASE_RUNNING;
    cordon_mux_unpause(frames->mux, type, body);
}

void cordon_frames_quiesce(CordonFrames *frames)
{
    frames->phase = CORDON_PHASE_QUIESCING;
    cordon_mux_send(frames->mux, CORDON_MSG_QUIESCE, 0, NULL);
    cordon_mux_pause(frames->mux);
}

/* The numbers of a service's streams are consecutive, and only the first is announced. */
void cordon_frames_open(CordonFrames *frames, CordonService service, uint32_t argument,
                        const int *fds)
{
    cordon_autobuffer CordonBuffer body = { 0 };

    cordon_put_u32(&body, service);
    cordon_put_u32(&body, argument);
    for (unsigned i = 0; i < cordon_service_streams(service); i++) {
        int source = fds[i], sink = fds[i];

        if (frames->broken) {
            cordon_close(&source);
            continue;
        }
        uint32_t stream = cordon_mux_allocate(frames->mux);

        if (i == 0)
            cordon_mux_send(frames->mux, CORDON_MSG_OPEN, stream, &body);
        if (service == CORDON_SERVICE_EXEC && i == CORDON_EXEC_CONTROL &&
            (sink = cordon_exit_decoder_start(frames->loop, source)) < 0)
            cordon_close(&source);
        cordon_mux_attach(frames->mux, stream, source, sink);
    }
}

void cordon_frames_attach(CordonFrames *frames, uint32_t stream, int fd)
{
    if (frames->broken)
        cordon_close(&fd);
    else
        cordon_mux_attach(frames->mux, stream, fd, fd);
}
