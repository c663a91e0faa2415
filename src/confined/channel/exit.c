#include "channel/exit.h"

#include "base/file.h"
#include "decode/packet.h"
#include "messages/channel.h"
#include "os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#define PACKET_MAX 64

typedef struct {
    int pipe, client;
    CordonWatch *watch;
    uint8_t bytes[PACKET_MAX];
    size_t length;
} Decoder;

/* Returns false while the packet is incomplete. */
static bool decode(const Decoder *decoder)
{
    CordonReader input = { decoder->bytes, decoder->length, false };
    size_t length = cordon_take_u32(&input);
    CordonReader body = { cordon_take(&input, length), length, false };
    CordonExecEvent event;

    if (input.bad)
        return false;
    if (cordon_exec_event_decode(&body, &event) && event.kind == CORDON_EVENT_EXIT) {
        const CordonExitReport report = { CORDON_EVENT_EXIT, event.number, event.clean };

        /* Nothing else is ever sent on this socket, so there is room. */
        send(decoder->client, &report, sizeof report, MSG_DONTWAIT | MSG_NOSIGNAL);
    }
    return true;
}

static void on_bytes(void *data, unsigned events G_GNUC_UNUSED)
{
    Decoder *decoder = data;
    ssize_t count =
        read(decoder->pipe, decoder->bytes + decoder->length, PACKET_MAX - decoder->length);

    if (count < 0 && errno == EAGAIN)
        return;
    decoder->length += (size_t)MAX(count, 0);
    if (count > 0 && !decode(decoder) && decoder->length < PACKET_MAX)
        return;
    shutdown(decoder->client, SHUT_WR);
    cordon_watch_free(decoder->watch);
    close(decoder->pipe);
    close(decoder->client);
    g_free(decoder);
}

int cordon_exit_decoder_start(CordonLoop *loop, int client)
{
    cordon_autofd int copy = fcntl(client, F_DUPFD_CLOEXEC, 0);
    int ends[2];

    if (copy < 0 || cordon_os_pipe(ends, O_NONBLOCK) < 0)
        return -1;

    Decoder *decoder = g_new0(Decoder, 1);
    decoder->pipe = ends[0];
    decoder->client = g_steal_fd(&copy);
    decoder->watch = cordon_watch_new(loop, ends[0], CORDON_READABLE, on_bytes, decoder);
    return ends[1];
}
