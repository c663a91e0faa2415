#include "pump/filter.h"

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/process.h"

#include "base/fdpass.h"
#include "os/os.h"

#include <signal.h>
#include <sys/socket.h>

/*
 * It stays in cordon's job, so that Ctrl-Z stops it too, and so that it cannot read the terminal
 * from the background. Any other signal is for cordon to pass on to the guest.
 */
static void hold_signals(void *data G_GNUC_UNUSED)
{
    sigset_t held;

    sigfillset(&held);
    sigdelset(&held, SIGTSTP);
    sigprocmask(SIG_SETMASK, &held, NULL);
}

gboolean cordon_filter_start(CordonFilterProcess *filter, int stream, int terminal,
                             CordonFilterOrder order, GError **error)
{
    g_autofree char *program = cordon_helper_path("cordon-channel");
    int pair[2];

    if (cordon_os_packet_pair(pair) < 0 ||
        !cordon_fdpass_send(pair[0], &order, sizeof order, NULL, 0))
        return cordon_fail_errno(error, "cannot filter the terminal");

    cordon_autofd int ours = pair[0], theirs = pair[1];
    const int fds[] = { stream, terminal, -1, [CORDON_FILTER_LINE_FD] = theirs };
    const CordonSpawn how = { .argv = CORDON_STRV(program, "terminal"),
                              .env = (const char *const[]){ NULL },
                              .dir = "/",
                              .fds = fds,
                              .n_fds = G_N_ELEMENTS(fds),
                              .setup = hold_signals };
    GPid pid = cordon_spawn(&how, error);

    if (pid < 0)
        return FALSE;
    *filter =
        (CordonFilterProcess){ .pid = pid, .line = g_steal_fd(&ours), .marks = (gint)order.marks };
    return TRUE;
}

int cordon_filter_follow(CordonFilterProcess *filter)
{
    CordonFilterReport report = { 0 };

    while (!report.finished) {
        char bytes[sizeof report + 1];
        ssize_t size = cordon_fdpass_receive_bytes(filter->line, bytes, sizeof bytes, 0);

        if (size <= 0 || !cordon_filter_report_read(bytes, (gsize)size, &report)) {
            /* It may have stopped in the middle of a sequence. */
            g_atomic_int_or(&filter->marks, CORDON_TERMINAL_STYLED);
            return -1;
        }
        g_atomic_int_set(&filter->marks, (gint)report.marks);
    }
    return report.write_error;
}

void cordon_filter_end(CordonFilterProcess *filter)
{
    if (filter->pid <= 0)
        return;
    kill(filter->pid, SIGKILL);
    cordon_wait(filter->pid);
    filter->pid = 0;
}
