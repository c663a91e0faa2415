/*
 * Every message from cordon-channel, through the code that receives it. The input is a run of
 * packets, each after a 16-bit length, and goes to both of a machine's lines and to the two checks
 * that have none.
 */
#include <sys/socket.h>
#include <unistd.h>

#include "base/text.h"
#include "messages/filter.h"
#include "os/os.h"
#include "vm/channel.h"
#include "vm/monitor.h"
#include "wire/service.h"

#define PACKETS_MAX 32 /* they and the answers fit in a socket's buffer */
#define PACKET_MAX 1024

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

typedef struct {
    CordonChannel *channel;
    gboolean booted, asked_to_quiesce, failed;
} Host;

static void check_lone_packet(const uint8_t *bytes, gsize size)
{
    CordonFilterReport filter;
    CordonExitReport exit;

    if (cordon_filter_report_read(bytes, size, &filter))
        g_assert(size == 8 && filter.marks <= CORDON_TERMINAL_MARKS && filter.finished <= 1 &&
                 (filter.finished || filter.write_error == 0));
    if (cordon_exit_report_read(bytes, size, &exit))
        g_assert(size == 3 && exit.kind == CORDON_EVENT_EXIT && exit.clean <= 1);
}

/* Returns: cordon's end. The other, *@far, sends no more but still takes orders. */
static int line_holding(const uint8_t *data, gsize size, int *far)
{
    int pair[2];

    g_assert(cordon_os_packet_pair(pair) == 0);
    for (gsize at = 0, n = 0; at + 2 <= size && n < PACKETS_MAX; n++) {
        gsize stated = (gsize)(data[at] | data[at + 1] << 8) % PACKET_MAX;
        gsize length = MIN(stated, size - at - 2);

        check_lone_packet(data + at + 2, length);
        g_assert(cordon_os_packet_send(pair[1], data + at + 2, length, NULL, 0, 0) == 0);
        at += 2 + length;
    }
    shutdown(pair[1], SHUT_WR);
    *far = pair[1];
    return pair[0];
}

static void assert_printable(const char *text)
{
    g_autofree char *escaped = text != NULL ? cordon_text_escape(text) : NULL;

    g_assert(g_strcmp0(text, escaped) == 0);
}

static void on_ready(void *data)
{
    Host *host = data;

    g_assert(!host->booted);
    host->booted = cordon_channel_setup(host->channel, &(CordonSetup){ 0 });
}

static void on_quiesced(void *data)
{
    Host *host = data;

    g_assert(host->asked_to_quiesce);
    host->asked_to_quiesce = FALSE;
    cordon_channel_resume(host->channel, NULL);
}

static void on_lookup(void *data, const char *name, uint16_t type)
{
    Host *host = data;

    g_assert(host->booted && g_regex_match_simple("\\A[a-z0-9._-]{1,253}\\z", name, 0, 0));
    if (type == 1 && !host->asked_to_quiesce) {
        host->asked_to_quiesce = TRUE;
        cordon_channel_quiesce(host->channel);
    }
}

static int on_connect(void *data, const char *name, uint16_t port)
{
    g_assert(port != 0);
    on_lookup(data, name, 0);
    return port % 2 ? -1 : dup(STDERR_FILENO);
}

static void on_failed(void *data, const char *why)
{
    Host *host = data;

    assert_printable(why);
    cordon_channel_free(host->channel);
    host->failed = TRUE;
}

static void read_as_guest(int line)
{
    static const CordonChannelEvents events = { on_ready, on_quiesced, on_connect, on_lookup,
                                                on_failed };
    CordonLoop *loop = cordon_loop_new();
    Host host = { 0 };

    host.channel = cordon_channel_new(loop, line, CORDON_PHASE_BOOTING, &events, &host);
    while (!host.failed)
        cordon_loop_iterate(loop, -1);
    cordon_loop_free(loop);
}

static void read_as_qemu(int line)
{
    CordonMonitor monitor = { .qemu = -1, .line = line, .unanswered = 2 };
    g_autoptr(GError) error = NULL;

    while (cordon_monitor_poll(&monitor, 0, &error))
        g_assert(monitor.unanswered <= 2);

    g_autofree char *quote = cordon_monitor_quote(&monitor);
    assert_printable(error->message);
    assert_printable(quote);
    assert_printable(monitor.migration_error);
    cordon_monitor_clear(&monitor);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int far;

    read_as_guest(line_holding(data, size, &far));
    close(far);
    read_as_qemu(line_holding(data, size, &far));
    close(far);
    return 0;
}
