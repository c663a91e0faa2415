#include "channel/terminal.h"

#include "base/fdpass.h"
#include "channel/terminal-filter.h"
#include "messages/filter.h"
#include "os/os.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

/* Even a slow terminal takes this much soon after the user has asked for the menu. */
#define CHUNK 16384

static void send_report(const CordonFilterReport *report)
{
    cordon_fdpass_send_waiting(CORDON_FILTER_LINE_FD, report, sizeof *report, NULL, 0);
}

static void report_marks(CordonFilterReport *report, guint32 marks)
{
    if (report->marks == marks)
        return;
    report->marks = marks;
    send_report(report);
}

/* Another program may have made the terminal non-blocking. Returns: an errno, or 0. */
static int show(const GString *text)
{
    for (gsize done = 0; done < text->len;) {
        ssize_t written = write(STDOUT_FILENO, text->str + done, text->len - done);

        if (written >= 0)
            done += (gsize)written;
        else if (errno == EAGAIN)
            cordon_os_poll(&(struct pollfd){ .fd = STDOUT_FILENO, .events = POLLOUT }, 1, -1);
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

/* Returns: 0 at the end of the input, or of the line: then the rest is for another filter. */
static ssize_t read_more(guint8 *bytes)
{
    struct pollfd waits[] = { { CORDON_FILTER_LINE_FD, POLLIN }, { STDIN_FILENO, POLLIN } };

    TEMP_FAILURE_RETRY(cordon_os_poll(waits, G_N_ELEMENTS(waits), -1));
    return waits[0].revents != 0 ? 0 : read(STDIN_FILENO, bytes, CHUNK);
}

int cordon_channel_serve_terminal(void)
{
    static CordonFilter filter;
    static guint8 bytes[CHUNK];
    g_autoptr(GString) safe = g_string_new(NULL);
    CordonFilterOrder order = { 0 };
    ssize_t count = cordon_fdpass_receive_bytes(CORDON_FILTER_LINE_FD, &order, sizeof order, 0);
    CordonFilterReport report = { .marks = order.marks };

    if (count != sizeof order)
        return 1;
    filter.marks = order.marks;
    filter.unseen = order.unseen != 0;
    while (report.write_error == 0 && (count = read_more(bytes)) > 0) {
        cordon_filter_feed(&filter, bytes, (gsize)count, g_string_truncate(safe, 0));
        /* A mark is told before it is made, so this process may be killed at any moment. */
        report_marks(&report, report.marks | filter.marks);
        report.write_error = (guint16)show(safe);
        if (report.write_error == 0)
            report_marks(&report, filter.marks);
    }
    report.finished = 1;
    send_report(&report);
    return 0;
}
