/* Everything the host reads from the guest: frames on the channel, and packets on a stream. */
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "channel/frames.h"
#include "wire/service.h"

#define INPUT_MAX 100000 /* fits in a socket's buffer */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

typedef struct {
    CordonChannel *channel;
    int service[CORDON_MAX_SERVICE_STREAMS];
    bool quiesce, failed;
} Host;

static int socket_holding(const uint8_t *data, size_t size)
{
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair) < 0 || !cordon_wire_write(pair[1], data, size))
        abort();
    close(pair[1]);
    return pair[0];
}

static void on_ready(void *data)
{
    Host *host = data;

    if (!cordon_channel_setup(host->channel, &(CordonSetup){ 0 }) ||
        !cordon_channel_open(host->channel, CORDON_SERVICE_EXEC, host->service))
        abort();
    if (host->quiesce)
        cordon_channel_quiesce(host->channel);
}

static void on_quiesced(void *data)
{
    cordon_channel_resume(((Host *)data)->channel, NULL);
}

static void on_lookup(void *data, const char *name, uint16_t type)
{
    (void)data, (void)type;
    if (!cordon_wire_name_is_valid(name))
        abort();
}

static int on_connect(void *data, const char *name, uint16_t port)
{
    on_lookup(data, name, port);
    return port % 2 ? -1 : socket_holding((const uint8_t *)"reply", 5);
}

static void on_failed(void *data, const char *why)
{
    Host *host = data;

    cordon_channel_free(host->channel);
    host->failed = why[0] != '\0';
}

static void read_as_channel(int fd, bool quiesce)
{
    static const CordonChannelEvents events = { on_ready, on_quiesced, on_connect, on_lookup,
                                                on_failed };
    CordonLoop *loop = cordon_loop_new();
    Host host = { .service = { -1, -1, -1 }, .quiesce = quiesce };

    host.channel = cordon_channel_new(loop, fd, CORDON_PHASE_BOOTING, &events, &host);
    while (!host.failed)
        cordon_loop_iterate(loop, -1);
    for (size_t i = 0; i < CORDON_MAX_SERVICE_STREAMS; i++) {
        if (host.service[i] >= 0)
            close(host.service[i]);
    }
    cordon_loop_free(loop);
}

static void read_as_service(int fd, bool records)
{
    cordon_autobuffer CordonBuffer storage = { 0 };
    CordonWireRecord record;
    CordonExecEvent event;

    while (records ? cordon_wire_record_receive(fd, &storage, &record)
                   : cordon_exec_event_receive(fd, &event))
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
        read_as_service(fd, data[0] & 1);
    else
        read_as_channel(fd, data[0] & 1);
    return 0;
}
