/* What the guest sends: frames on the channel, and records on a stream.
 */
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "channel/frames.h"
#include "decode/packet.h"

#define INPUT_MAX 100000 /* fits in a socket's buffer */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

typedef struct {
    CordonFrames *frames;
    CordonPhase phase;
    int control;   /* the client's end of an EXEC's control stream */
    GArray *asked; /* streams that await their answer */
    bool quiesce, ended;
} Host;

static int socket_holding(const uint8_t *data, size_t size)
{
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair) < 0 || !cordon_wire_write(pair[1], data, size))
        abort();
    close(pair[1]);
    return pair[0];
}

static void run(Host *host, uint8_t type)
{
    host->phase = CORDON_PHASE_RUNNING;
    cordon_frames_run(host->frames, type, NULL);
}

static void start_command(Host *host)
{
    int pair[2];

    g_assert(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    host->control = pair[0];
    run(host, CORDON_MSG_SETUP);
    cordon_frames_open(host->frames, CORDON_SERVICE_EXEC, 0,
                       (int[]){ pair[1], socket_holding(NULL, 0), socket_holding(NULL, 0) });
    if (host->quiesce) {
        host->phase = CORDON_PHASE_QUIESCING;
        cordon_frames_quiesce(host->frames);
    }
}

/* Whatever the guest sends, an honest cordon-channel makes no report that cordon would refuse. */
static void on_report(void *data, const CordonChannelReport *report)
{
    Host *host = data;
    CordonChannelReport checked;

    g_assert(!host->ended);
    g_assert(cordon_channel_report_read_guest(report, cordon_channel_report_size(report),
                                              host->phase, &checked));
    if (report->kind == CORDON_FROM_GUEST_READY)
        start_command(host);
    else if (report->kind == CORDON_FROM_GUEST_QUIESCED)
        run(host, CORDON_MSG_RESUME);
    else if (report->kind == CORDON_FROM_GUEST_CONNECT && report->number % 3 == 0)
        g_array_append_val(host->asked, report->stream);
    else if (report->kind == CORDON_FROM_GUEST_CONNECT)
        cordon_frames_attach(host->frames, report->stream,
                             report->number % 2 ? -1 : socket_holding((const uint8_t *)"reply", 5));
    host->ended = report->kind == CORDON_FROM_GUEST_FAILURE;
}

static void on_closed(void *data)
{
    ((Host *)data)->ended = true;
}

/* The decoder of the EXIT event frees itself in the loop, and then the stream ends. */
static void check_exit(CordonLoop *loop, int control)
{
    char bytes[sizeof(CordonExitReport) + 1];
    CordonExitReport report;
    ssize_t size;

    while ((size = recv(control, bytes, sizeof bytes, MSG_DONTWAIT)) != 0) {
        g_assert(size < 0 || cordon_exit_report_read(bytes, (gsize)size, &report));
        cordon_loop_iterate(loop, 0);
    }
    close(control);
}

static void read_as_channel(int fd, bool quiesce)
{
    static const CordonFramesEvents events = { on_report, on_closed };
    g_autoptr(GArray) asked = g_array_new(FALSE, FALSE, sizeof(guint32));
    CordonLoop *loop = cordon_loop_new();
    Host host = { .control = -1, .asked = asked, .quiesce = quiesce };

    host.frames = cordon_frames_new(loop, fd, CORDON_PHASE_BOOTING, &events, &host);
    while (!host.ended) {
        cordon_loop_iterate(loop, -1);
        for (guint i = 0; i < asked->len; i++)
            cordon_frames_attach(host.frames, g_array_index(asked, guint32, i),
                                 socket_holding((const uint8_t *)"late", 4));
        g_array_set_size(asked, 0);
    }
    cordon_frames_free(host.frames);
    if (host.control >= 0)
        check_exit(loop, host.control);
    cordon_loop_free(loop);
}

static void read_as_service(int fd)
{
    cordon_autobuffer CordonBuffer storage = { 0 };
    CordonWireRecord record;

    while (cordon_wire_record_receive(fd, &storage, &record))
        continue;
    close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0 || size > INPUT_MAX)
        return 0;
    signal(SIGPIPE, SIG_IGN);

    int fd = socket_holding(data + 1, size - 1);
    if (data[0] & 2)
        read_as_service(fd);
    else
        read_as_channel(fd, data[0] & 1);
    return 0;
}
