#include "client/running.h"

#include "base/error.h"
#include "base/file.h"
#include "control/control.h"
#include "messages/channel.h"
#include "os/os.h"
#include "wire/protocol.h"
#include "wire/service.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>

enum {
    TERM_GRACE_MS = 5000,
    KILL_GRACE_MS = 20000,
    INSISTENT_INTERRUPTS = 3
};
enum {
    CONTROL,
    LINE,
    OUT_DONE,
    ERR_DONE,
    N_WAITS
};

CordonRunning *cordon_running_new(int line, CordonMessage *streams)
{
    CordonRunning *running = g_new(CordonRunning, 1);

    *running = (CordonRunning){ .line = line, .streams = *streams };
    *streams = (CordonMessage){ 0 };
    return running;
}

void cordon_running_free(CordonRunning *running)
{
    g_clear_pointer(&running->in, cordon_pump_free);
    g_clear_pointer(&running->out, cordon_pump_free);
    g_clear_pointer(&running->err, cordon_pump_free);
    cordon_message_clear(&running->streams);
    cordon_close(&running->line);
    g_free(running->why);
    g_free(running);
}

static void send_event(const CordonRunning *running, const CordonExecEvent *event)
{
    /* A stream that has broken shows up where it is read. */
    if (!running->exited)
        cordon_exec_event_send(running->streams.fds[CORDON_EXEC_CONTROL], event);
}

/* The guest goes by Linux's numbers. Of the signals that cordon sends, these differ on macOS. */
static guint8 in_guest(int number)
{
    switch (number) {
    case SIGUSR1:
        return 10;
    case SIGUSR2:
        return 12;
    case SIGCONT:
        return 18;
    case SIGSTOP:
        return 19;
    default:
        return (guint8)number;
    }
}

void cordon_running_signal(const CordonRunning *running, int number)
{
    send_event(running,
               &(CordonExecEvent){ .kind = CORDON_EVENT_SIGNAL, .number = in_guest(number) });
}

void cordon_running_resize(const CordonRunning *running, guint16 rows, guint16 columns)
{
    send_event(running,
               &(CordonExecEvent){ .kind = CORDON_EVENT_RESIZE, .rows = rows, .columns = columns });
}

void cordon_running_set_timeout(CordonRunning *running, gint64 ms)
{
    running->next_step = g_get_monotonic_time() + ms * 1000;
}

static void ask_to_end(CordonRunning *running, CordonEnd end, int number)
{
    if (running->step != CORDON_STEP_RUNNING)
        return;
    running->exit.end = end;
    running->exit.status = end == CORDON_END_CANCELLED ? 128 + number : CORDON_EXIT_BUDGET;
    running->step = CORDON_STEP_ASKED;
    cordon_running_set_timeout(running, TERM_GRACE_MS);
    cordon_running_signal(running, number);
}

static void take_next_step(CordonRunning *running)
{
    if (running->step == CORDON_STEP_RUNNING) {
        ask_to_end(running, CORDON_END_TIMEOUT, SIGTERM);
    } else if (running->step == CORDON_STEP_ASKED && !running->exited) {
        running->step = CORDON_STEP_KILLED;
        cordon_running_set_timeout(running, KILL_GRACE_MS);
        cordon_running_signal(running, SIGKILL);
    } else {
        running->step = CORDON_STEP_ABANDONED;
        running->exit.hung = !running->exited;
    }
}

void cordon_running_cancel(CordonRunning *running, int number)
{
    ask_to_end(running, CORDON_END_CANCELLED, number);
}

void cordon_running_relay(CordonRunning *running, int number)
{
    if (number == SIGHUP || number == SIGTERM) {
        cordon_running_cancel(running, number);
    } else if (number == SIGINT &&
               (running->exited || ++running->interrupts >= INSISTENT_INTERRUPTS)) {
        cordon_running_cancel(running, SIGINT);
        take_next_step(running);
    } else {
        cordon_running_signal(running, number);
    }
}

void cordon_running_halt(CordonRunning *running, const json_t *halt)
{
    if (halt == NULL || running->step != CORDON_STEP_RUNNING)
        return;
    running->why = cordon_json_to_bytes(json_object_get(halt, "why"));
    ask_to_end(running,
               g_strcmp0(cordon_json_string(halt, "end"), "budget") == 0 ? CORDON_END_BUDGET
                                                                         : CORDON_END_TIMEOUT,
               SIGTERM);
}

static gboolean on_news(CordonRunning *running, GError **error)
{
    g_auto(CordonMessage) news = { 0 };

    if (!cordon_control_receive(running->line, &news, error))
        return FALSE;
    cordon_running_halt(running, json_object_get(news.body, "halt"));
    return TRUE;
}

static gboolean on_exit_event(CordonRunning *running, GError **error)
{
    CordonExit *exit = &running->exit;
    CordonExitReport report;
    char bytes[sizeof report + 1];
    ssize_t size =
        recv(running->streams.fds[CORDON_EXEC_CONTROL], bytes, sizeof bytes, MSG_DONTWAIT);

    if (size < 0 || !cordon_exit_report_read(bytes, (gsize)size, &report)) {
        cordon_fail(error, "the guest lost track of the command");
        /* A supervisor that is going down closes the streams first and says why last. */
        cordon_os_poll(&(struct pollfd){ .fd = running->line, .events = POLLIN }, 1, KILL_GRACE_MS);
        cordon_control_explain(running->line, error);
        return FALSE;
    }
    running->exited = TRUE;
    exit->untouched = report.clean;
    if (running->step == CORDON_STEP_RUNNING)
        exit->end =
            report.status > 128 && report.status <= 192 ? CORDON_END_SIGNAL : CORDON_END_EXIT;
    if (exit->end != CORDON_END_TIMEOUT && exit->end != CORDON_END_BUDGET)
        exit->status = report.status;
    return TRUE;
}

gboolean cordon_running_is_at_work(const CordonRunning *running)
{
    return running->step == CORDON_STEP_RUNNING && !running->exited;
}

gboolean cordon_running_is_over(const CordonRunning *running)
{
    return running->step == CORDON_STEP_ABANDONED ||
           (running->exited && running->out_done && running->err_done);
}

static int time_left(const CordonRunning *running, int ms)
{
    gint64 left = (MAX(running->next_step - g_get_monotonic_time(), 0) + 999) / 1000;

    return running->next_step == 0 ? ms : (int)MIN(left, ms >= 0 ? ms : G_MAXINT);
}

gboolean cordon_running_wait(CordonRunning *running, struct pollfd *others, guint n_others, int ms,
                             GError **error)
{
    struct pollfd waits[N_WAITS + CORDON_RUNNING_OTHERS_MAX] = {
        [CONTROL] = { running->exited ? -1 : running->streams.fds[CORDON_EXEC_CONTROL], POLLIN },
        [LINE] = { running->line, POLLIN },
        [OUT_DONE] = { running->out_done ? -1 : cordon_pump_done_fd(running->out), POLLIN },
        [ERR_DONE] = { running->err_done ? -1 : cordon_pump_done_fd(running->err), POLLIN },
    };

    g_assert(n_others <= CORDON_RUNNING_OTHERS_MAX);
    for (guint i = 0; i < n_others; i++)
        waits[N_WAITS + i] = (struct pollfd){ others[i].fd, others[i].events };
    if (cordon_os_poll(waits, N_WAITS + n_others, time_left(running, ms)) < 0 && errno != EINTR)
        return cordon_fail_errno(error, "cannot wait for the command");
    for (guint i = 0; i < n_others; i++)
        others[i].revents = waits[N_WAITS + i].revents;

    if ((waits[LINE].revents != 0 && !on_news(running, error)) ||
        (waits[CONTROL].revents != 0 && !on_exit_event(running, error)))
        return FALSE;
    if ((waits[OUT_DONE].revents != 0 && cordon_pump_is_unheeded(running->out)) ||
        (waits[ERR_DONE].revents != 0 && cordon_pump_is_unheeded(running->err)))
        cordon_running_signal(running, SIGPIPE);
    running->out_done |= waits[OUT_DONE].revents != 0;
    running->err_done |= waits[ERR_DONE].revents != 0;
    if (running->step != CORDON_STEP_ABANDONED && running->next_step != 0 &&
        g_get_monotonic_time() >= running->next_step)
        take_next_step(running);
    return TRUE;
}

gboolean cordon_running_stop_pumps(CordonRunning *running, GError **error)
{
    if (running->in != NULL)
        cordon_pump_stop(running->in);
    cordon_pump_stop(running->out);
    cordon_pump_stop(running->err);
    return cordon_pump_check(running->out, error) && cordon_pump_check(running->err, error);
}

guint32 cordon_running_let_go(CordonRunning *running)
{
    guint32 marks = 0;

    if (running->out != NULL)
        marks |= cordon_pump_let_go(g_steal_pointer(&running->out));
    if (running->err != NULL)
        marks |= cordon_pump_let_go(g_steal_pointer(&running->err));
    running->out_done = running->err_done = FALSE;
    return marks;
}
