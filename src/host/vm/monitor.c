#include "vm/monitor.h"

#include "base/error.h"
#include "base/fdpass.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "messages/channel.h"
#include "os/os.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#define PATIENCE_SECONDS 120
#define QUOTE_SECONDS 5
#define CLOSED_TEXT "QEMU ended unexpectedly"
#define LOST_TEXT "cordon-channel ended unexpectedly; try `cordon doctor`"

static const char *const endings[CORDON_N_ENDINGS] = {
    [CORDON_ENDING_POWER_OFF] = "the guest powered off",
    [CORDON_ENDING_SIGNAL] = "QEMU was ended by a signal",
    [CORDON_ENDING_PANIC] = "the guest's kernel panicked or rebooted",
    [CORDON_ENDING_DISK_FULL] = CORDON_DISK_FULL_TEXT,
    [CORDON_ENDING_DISK_ERROR] =
        "cannot write the guest's disk; check the host's disk, quota and file size limit",
    [CORDON_ENDING_NOT_JSON] = "QEMU sent a message that is not JSON",
    [CORDON_ENDING_OVERLONG] = "QEMU sent an overlong message",
};

void cordon_monitor_clear(CordonMonitor *monitor)
{
    cordon_close(&monitor->qemu);
    cordon_close(&monitor->line);
    g_clear_pointer(&monitor->migration_error, g_free);
}

static gboolean lose(CordonMonitor *monitor, const char *why)
{
    monitor->lost = TRUE;
    if (monitor->ending == NULL)
        monitor->ending = why;
    return FALSE;
}

static gboolean give(CordonMonitor *monitor, CordonChannelOrderKind kind, int fd)
{
    const CordonChannelOrder order = { kind };

    return cordon_fdpass_send(monitor->line, &order, sizeof order, &fd, fd >= 0) ||
           lose(monitor, LOST_TEXT);
}

gboolean cordon_monitor_begin(CordonMonitor *monitor, GError **error)
{
    if (!give(monitor, CORDON_ORDER_LISTEN, monitor->qemu))
        return cordon_fail(error, LOST_TEXT);
    return cordon_monitor_send(monitor, "qmp_capabilities", NULL, -1, error);
}

gboolean cordon_monitor_send(CordonMonitor *monitor, const char *command, json_t *arguments, int fd,
                             GError **error)
{
    g_autoptr(json_t) request = json_pack("{ss so*}", "execute", command, "arguments", arguments);
    g_autofree char *text = json_dumps(request, JSON_COMPACT);

    /* The few commands ever in flight fit the socket's buffer, so this has no need to block. */
    if (cordon_os_send(monitor->qemu, text, strlen(text), &fd, fd >= 0, CORDON_SEND_NOW) !=
        (gssize)strlen(text)) {
        monitor->closed = TRUE;
        return cordon_fail(error, CLOSED_TEXT);
    }
    monitor->unanswered++;
    return TRUE;
}

/* Returns: whether a sound report came in time. */
static gboolean receive(CordonMonitor *monitor, int milliseconds, CordonChannelReport *report)
{
    struct pollfd watch = { .fd = monitor->line, .events = POLLIN };
    char bytes[sizeof *report];

    if (monitor->lost || poll(&watch, 1, milliseconds) <= 0)
        return FALSE;

    ssize_t size = cordon_fdpass_receive_bytes(monitor->line, bytes, sizeof bytes, MSG_DONTWAIT);
    if (size <= 0)
        return lose(monitor, LOST_TEXT);
    return cordon_channel_report_read_qemu(bytes, (gsize)size, report) ||
           lose(monitor, "cordon-channel sent a malformed message");
}

static gboolean handle(CordonMonitor *monitor, const CordonChannelReport *report, GError **error)
{
    g_autofree char *text = cordon_text_escape(report->text);

    switch (report->kind) {
    case CORDON_FROM_QEMU_REFUSAL:
        monitor->unanswered -= monitor->unanswered > 0;
        return cordon_fail(error, "QEMU refused a command: %s", text);
    case CORDON_FROM_QEMU_RETURN:
        monitor->unanswered -= monitor->unanswered > 0;
        monitor->settling = report->number != 0;
        if (*text != '\0' && monitor->migration_error == NULL)
            monitor->migration_error = g_steal_pointer(&text);
        break;
    case CORDON_FROM_QEMU_MIGRATION:
        monitor->migrated = TRUE;
        monitor->migration_failed = report->number != 0;
        break;
    case CORDON_FROM_QEMU_ENDING:
        monitor->closed |= report->number == CORDON_ENDING_CLOSED;
        if (monitor->ending == NULL)
            monitor->ending = endings[report->number];
        break;
    default:
        break; /* a quote that came too late */
    }
    return TRUE;
}

gboolean cordon_monitor_poll(CordonMonitor *monitor, int milliseconds, GError **error)
{
    gboolean over = monitor->ending != NULL || monitor->closed;
    CordonChannelReport report;

    if (receive(monitor, over ? 0 : milliseconds, &report) && !handle(monitor, &report, error))
        return FALSE;
    if (monitor->ending != NULL)
        return cordon_fail(error, "%s", monitor->ending);
    return !monitor->closed || cordon_fail(error, CLOSED_TEXT);
}

gboolean cordon_monitor_wait(CordonMonitor *monitor, const gboolean *condition, GError **error)
{
    gint64 deadline = g_get_monotonic_time() + PATIENCE_SECONDS * G_TIME_SPAN_SECOND;

    while (monitor->unanswered > 0 || (condition != NULL && !*condition)) {
        if (g_get_monotonic_time() > deadline)
            return cordon_fail(error, "QEMU did not answer for %d seconds", PATIENCE_SECONDS);
        if (!cordon_monitor_poll(monitor, 1000, error))
            return FALSE;
    }
    return TRUE;
}

char *cordon_monitor_quote(CordonMonitor *monitor)
{
    gint64 deadline = g_get_monotonic_time() + QUOTE_SECONDS * G_TIME_SPAN_SECOND;
    CordonChannelReport report;

    give(monitor, CORDON_ORDER_QUOTE, -1);
    while (!monitor->lost && g_get_monotonic_time() < deadline) {
        if (!receive(monitor, 1000, &report))
            continue;
        if (report.kind == CORDON_FROM_QEMU_QUOTE)
            return report.text[0] != '\0' ? cordon_text_escape(report.text) : NULL;
        handle(monitor, &report, NULL);
    }
    return NULL;
}
