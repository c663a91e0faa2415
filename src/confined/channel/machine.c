/*
 * Orders are cordon's, and are trusted. Sending a report blocks: a guest that asks for more than
 * cordon can decide is made to wait, and nothing piles up here.
 */
#include "channel/machine.h"

#include "base/error.h"
#include "base/fdpass.h"
#include "channel/frames.h"
#include "channel/qmp.h"
#include "os/os.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

typedef struct {
    CordonLoop *loop;
    CordonWatch *frames_line, *monitor_line, *monitor_watch;
    CordonFrames *frames;
    CordonQmp qmp;
    int monitor;
    gboolean dismissed;
} Machine;

typedef struct {
    CordonChannelOrder head;
    uint8_t body[CORDON_FRAME_MAX];
} Packet;

static void send_report(int line, const CordonChannelReport *report)
{
    /* A line that has closed is noticed where it is read. */
    cordon_fdpass_send_waiting(line, report, cordon_channel_report_size(report), NULL, 0);
}

static void report_guest(void *data G_GNUC_UNUSED, const CordonChannelReport *report)
{
    send_report(CORDON_CHANNEL_FD_FRAMES_LINE, report);
}

static void report_qemu(void *data G_GNUC_UNUSED, const CordonChannelReport *report)
{
    send_report(CORDON_CHANNEL_FD_MONITOR_LINE, report);
}

static void on_guest_closed(void *data G_GNUC_UNUSED)
{
    cordon_os_hang_up(CORDON_CHANNEL_FD_FRAMES_LINE);
}

static void on_frames_order(void *data, unsigned events G_GNUC_UNUSED)
{
    static const CordonFramesEvents frames_events = { report_guest, on_guest_closed };
    Machine *machine = data;
    Packet packet;
    const CordonChannelOrder *order = &packet.head;
    int fds[CORDON_FDPASS_MAX];
    gssize size =
        cordon_fdpass_receive(CORDON_CHANNEL_FD_FRAMES_LINE, &packet, sizeof packet, fds, NULL);

    if (size < (gssize)sizeof *order)
        g_clear_pointer(&machine->frames_line, cordon_watch_free);
    else if (order->kind == CORDON_ORDER_BEGIN)
        machine->frames = cordon_frames_new(machine->loop, CORDON_CHANNEL_FD_GUEST, order->number,
                                            &frames_events, NULL);
    else if (order->kind == CORDON_ORDER_RUN)
        cordon_frames_run(machine->frames, (uint8_t)order->number,
                          &(CordonBuffer){ packet.body, (size_t)size - sizeof *order });
    else if (order->kind == CORDON_ORDER_QUIESCE)
        cordon_frames_quiesce(machine->frames);
    else if (order->kind == CORDON_ORDER_OPEN)
        cordon_frames_open(machine->frames, order->number, order->argument, fds);
    else if (order->kind == CORDON_ORDER_ATTACH)
        cordon_frames_attach(machine->frames, order->number, fds[0]);
}

static void on_monitor(void *data, unsigned events G_GNUC_UNUSED)
{
    Machine *machine = data;
    char bytes[4096];
    ssize_t count = recv(machine->monitor, bytes, sizeof bytes, MSG_DONTWAIT);

    if (count < 0 && errno == EAGAIN)
        return;
    if (count <= 0)
        report_qemu(NULL, &(CordonChannelReport){ .kind = CORDON_FROM_QEMU_ENDING,
                                                  .number = CORDON_ENDING_CLOSED });
    if (count <= 0 || !cordon_qmp_feed(&machine->qmp, bytes, (gsize)count))
        g_clear_pointer(&machine->monitor_watch, cordon_watch_free);
}

static void quote_complaints(const Machine *machine)
{
    char output[4096];
    ssize_t count = read(CORDON_CHANNEL_FD_COMPLAINTS, output, sizeof output);

    cordon_qmp_quote(&machine->qmp, output, (gsize)MAX(count, 0));
}

static void on_monitor_order(void *data, unsigned events G_GNUC_UNUSED)
{
    Machine *machine = data;
    CordonChannelOrder order;
    int fds[CORDON_FDPASS_MAX];

    if (cordon_fdpass_receive(CORDON_CHANNEL_FD_MONITOR_LINE, &order, sizeof order, fds, NULL) <=
        0) {
        machine->dismissed = TRUE;
    } else if (order.kind == CORDON_ORDER_LISTEN) {
        machine->monitor = fds[0];
        machine->monitor_watch =
            cordon_watch_new(machine->loop, fds[0], CORDON_READABLE, on_monitor, machine);
    } else if (order.kind == CORDON_ORDER_QUOTE) {
        quote_complaints(machine);
    }
}

int cordon_channel_serve_machine(void)
{
    static Machine machine = { .qmp.report = report_qemu };

    machine.loop = cordon_loop_new();
    if (machine.loop == NULL)
        return CORDON_EXIT_FAILURE;
    machine.frames_line = cordon_watch_new(machine.loop, CORDON_CHANNEL_FD_FRAMES_LINE,
                                           CORDON_READABLE, on_frames_order, &machine);
    machine.monitor_line = cordon_watch_new(machine.loop, CORDON_CHANNEL_FD_MONITOR_LINE,
                                            CORDON_READABLE, on_monitor_order, &machine);
    while (!machine.dismissed)
        cordon_loop_iterate(machine.loop, -1);
    return 0;
}
