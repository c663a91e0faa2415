#include "channel/terminal.h"

#include "channel/terminal-filter.h"
#include "messages/filter.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#define CHUNK 65536

static void send_report(const CordonFilterReport *report)
{
    send(CORDON_FILTER_LINE_FD, report, sizeof *report, MSG_NOSIGNAL);
}

static void report_marks(CordonFilterReport *report, guint8 marks)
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
            poll(&(struct pollfd){ .fd = STDOUT_FILENO, .events = POLLOUT }, 1, -1);
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

int cordon_channel_serve_terminal(void)
{
    static CordonFilter filter;
    static guint8 bytes[CHUNK];
    g_autoptr(GString) safe = g_string_new(NULL);
    CordonFilterReport report = { 0 };
    ssize_t count;

    while (report.write_error == 0 && (count = read(STDIN_FILENO, bytes, sizeof bytes)) > 0) {
        cordon_filter_feed(&filter, bytes, (gsize)count, g_string_truncate(safe, 0));
        /* A mark is told before it is made, so this process may be killed at any moment. */
        report_marks(&report, report.marks | cordon_filter_marks(&filter));
        report.write_error = (guint8)show(safe);
        if (report.write_error == 0)
            report_marks(&report, cordon_filter_marks(&filter));
    }
    report.finished = 1;
    send_report(&report);
    return 0;
}
