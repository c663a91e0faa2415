/*
 * Running a command. Pumps move its bytes; this thread watches for everything that can end it:
 * its exit, a signal, a time-out, news from the supervisor. Once it has been asked to end, the
 * guest gets a few seconds at each step and no more.
 */
#include "client/session-exec.h"

#include "base/error.h"
#include "base/file.h"
#include "client/session-private.h"
#include "control/control.h"
#include "messages/channel.h"
#include "pump/pump.h"
#include "wire/boot.h"
#include "wire/protocol.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    TERM_GRACE_MS = 5000,
    KILL_GRACE_MS = 20000,
    CONTROL_PATIENCE_S = 30,
    INSISTENT_INTERRUPTS = 3
};
enum {
    CONTROL,
    LINE,
    EVENTS,
    CANCEL,
    IN_DONE,
    OUT_DONE,
    ERR_DONE,
    N_WAITS
};

typedef struct {
    const CordonExec *exec;
    const CordonConsole *console;
    CordonExit *exit;
    CordonMessage streams;
    int line;
    CordonPump *in, *out, *err;
    struct pollfd waits[N_WAITS];
    enum {
        RUNNING,
        ASKED,
        KILLED,
        ABANDONED
    } step;
    gint64 next_step; /* monotonic, or 0 */
    gboolean exited;
    guint interrupts;
    char *why; /* the supervisor's reason for a halt */
} Command;

static void command_clear(Command *command)
{
    g_clear_pointer(&command->in, cordon_pump_free);
    g_clear_pointer(&command->out, cordon_pump_free);
    g_clear_pointer(&command->err, cordon_pump_free);
    cordon_message_clear(&command->streams);
    cordon_close(&command->line);
    g_free(command->why);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Command, command_clear)

/* Takes @environment and @settings. */
static char ** override(char **environment, char **settings)
{
    for (gsize i = 0; settings != NULL && settings[i] != NULL; i++) {
        char *value = strchr(settings[i], '=');
        if (value != NULL) {
            *value++ = '\0';
            environment = g_environ_setenv(environment, settings[i], value, TRUE);
        }
    }
    g_strfreev(settings);
    return environment;
}

/* Takes @environment. */
static char **put_agent_on_path(char **environment, const char *agent, gboolean root)
{
    const char *path = g_environ_getenv(environment, "PATH");
    const char *usual = root ? CORDON_GUEST_ROOT_PATH : CORDON_GUEST_USER_PATH;

    if (agent == NULL)
        return environment;

    g_autofree char *longer =
        g_strconcat(CORDON_GUEST_AGENT_PREFIX, agent, "/bin:", path != NULL ? path : usual, NULL);
    return g_environ_setenv(environment, "PATH", longer, TRUE);
}

static char **make_environment(const CordonSession *session, const Command *command)
{
    json_t *facts = session->workspace->facts;
    char **environment = g_environ_setenv(NULL, "LANG", "C.UTF-8", TRUE);

    environment = override(environment, cordon_json_to_strv(json_object_get(facts, "image_env")));
    if (command->console->tty)
        environment = override(environment, g_strdupv((char **)command->console->env));
    environment = override(environment, cordon_json_to_strv(json_object_get(facts, "env")));
    environment = override(environment, g_strdupv((char **)session->policy->env->pdata));
    environment =
        override(environment, cordon_json_to_strv(json_object_get(command->streams.body, "env")));
    environment = override(environment, g_strdupv((char **)command->exec->env));
    return put_agent_on_path(environment, cordon_json_string(facts, "agent"), command->exec->root);
}

static void send_event(const Command *command, const CordonExecEvent *event)
{
    /* A stream that has broken shows up where it is read. */
    if (!command->exited)
        cordon_exec_event_send(command->streams.fds[CORDON_EXEC_CONTROL], event);
}

static void send_signal(const Command *command, int number)
{
    send_event(command,
               &(CordonExecEvent){ .kind = CORDON_EVENT_SIGNAL, .number = (guint8)number });
}

static void step_after(Command *command, gint64 ms)
{
    command->next_step = g_get_monotonic_time() + ms * 1000;
}

static void ask_to_end(Command *command, CordonEnd end, int number)
{
    if (command->step != RUNNING)
        return;
    command->exit->end = end;
    command->exit->status = end == CORDON_END_CANCELLED ? 128 + number : CORDON_EXIT_BUDGET;
    command->step = ASKED;
    step_after(command, TERM_GRACE_MS);
    send_signal(command, number);
}

static void take_next_step(Command *command)
{
    if (command->step == RUNNING) {
        ask_to_end(command, CORDON_END_TIMEOUT, SIGTERM);
    } else if (command->step == ASKED && !command->exited) {
        command->step = KILLED;
        step_after(command, KILL_GRACE_MS);
        send_signal(command, SIGKILL);
    } else {
        command->step = ABANDONED;
        command->exit->hung = !command->exited;
    }
}

static void hang_up(Command *command, int number)
{
    if (!command->exec->keep) {
        ask_to_end(command, CORDON_END_CANCELLED, number);
        return;
    }
    *command->exit = (CordonExit){ .end = CORDON_END_DETACHED };
    command->step = ABANDONED;
}

static void on_signal(Command *command, int number)
{
    if (number == SIGHUP || number == SIGTERM) {
        hang_up(command, number);
    } else if (number == SIGINT &&
               (command->exited || ++command->interrupts >= INSISTENT_INTERRUPTS)) {
        ask_to_end(command, CORDON_END_CANCELLED, SIGINT);
        take_next_step(command);
    } else {
        send_signal(command, number);
    }
}

static void on_console(Command *command)
{
    const CordonConsole *console = command->console;
    CordonExecEvent event;

    if (!console->next_event(console->data, &event))
        return;
    if (event.kind == CORDON_EVENT_SIGNAL)
        on_signal(command, event.number);
    else if (console->tty)
        send_event(command, &event);
}

static void on_halt(Command *command, json_t *halt)
{
    if (halt == NULL || command->step != RUNNING)
        return;
    command->why = cordon_json_to_bytes(json_object_get(halt, "why"));
    ask_to_end(command,
               g_strcmp0(cordon_json_string(halt, "end"), "budget") == 0 ? CORDON_END_BUDGET
                                                                         : CORDON_END_TIMEOUT,
               SIGTERM);
}

static gboolean on_news(Command *command, GError **error)
{
    g_auto(CordonMessage) news = { 0 };

    if (!cordon_control_receive(command->line, &news, error))
        return FALSE;
    on_halt(command, json_object_get(news.body, "halt"));
    return TRUE;
}

static gboolean on_exit_event(Command *command, GError **error)
{
    CordonExitReport report;
    char bytes[sizeof report + 1];
    ssize_t size = recv(command->waits[CONTROL].fd, bytes, sizeof bytes, MSG_DONTWAIT);

    if (size < 0 || !cordon_exit_report_read(bytes, (gsize)size, &report)) {
        cordon_fail(error, "the guest lost track of the command");
        /* A supervisor that is going down closes the streams first and says why last. */
        poll(&command->waits[LINE], 1, KILL_GRACE_MS);
        cordon_control_explain(command->line, error);
        return FALSE;
    }
    command->exited = TRUE;
    command->waits[CONTROL].fd = -1;
    command->exit->untouched = report.clean;
    if (command->step == RUNNING)
        command->exit->end =
            report.status > 128 && report.status <= 192 ? CORDON_END_SIGNAL : CORDON_END_EXIT;
    if (command->exit->end != CORDON_END_TIMEOUT && command->exit->end != CORDON_END_BUDGET)
        command->exit->status = report.status;
    return TRUE;
}

static gboolean take_event(Command *command, int which)
{
    if (command->waits[which].revents == 0)
        return FALSE;
    command->waits[which].fd = -1;
    return TRUE;
}

static gboolean wait_once(Command *command, GError **error)
{
    gint64 left = MAX(command->next_step - g_get_monotonic_time(), 0);

    if (poll(command->waits, N_WAITS,
             command->next_step != 0 ? (int)MIN((left + 999) / 1000, G_MAXINT) : -1) < 0)
        return errno == EINTR || cordon_fail_errno(error, "cannot wait for the command");
    if (command->waits[LINE].revents != 0 && !on_news(command, error))
        return FALSE;
    if (command->waits[CONTROL].revents != 0 && !on_exit_event(command, error))
        return FALSE;
    if (command->waits[EVENTS].revents != 0)
        on_console(command);
    if (take_event(command, CANCEL))
        ask_to_end(command, CORDON_END_CANCELLED, SIGKILL);
    if (take_event(command, IN_DONE) && command->console->tty &&
        (cordon_pump_detached(command->in) || !isatty(command->console->fds[0])))
        hang_up(command, SIGHUP);
    /* With its filter gone, a terminal in raw mode would show nothing and seem dead. */
    if (take_event(command, OUT_DONE) && command->console->tty &&
        !cordon_pump_check(command->out, error))
        return FALSE;
    take_event(command, ERR_DONE);
    if (command->step != ABANDONED && command->next_step != 0 &&
        g_get_monotonic_time() >= command->next_step)
        take_next_step(command);
    return TRUE;
}

static gboolean watch(Command *command, GError **error)
{
    const int fds[N_WAITS] = {
        [CONTROL] = command->streams.fds[CORDON_EXEC_CONTROL],
        [LINE] = command->line,
        [EVENTS] = command->console->events,
        [CANCEL] = command->exec->cancel_fd > 0 ? command->exec->cancel_fd : -1,
        [IN_DONE] = cordon_pump_done_fd(command->in),
        [OUT_DONE] = cordon_pump_done_fd(command->out),
        [ERR_DONE] = cordon_pump_done_fd(command->err),
    };
    gboolean ok = TRUE;

    for (int i = 0; i < N_WAITS; i++)
        command->waits[i] = (struct pollfd){ .fd = fds[i], .events = POLLIN };
    while (
        ok && command->step != ABANDONED &&
        (!command->exited || command->waits[OUT_DONE].fd >= 0 || command->waits[ERR_DONE].fd >= 0))
        ok = wait_once(command, error);

    cordon_pump_stop(command->in);
    cordon_pump_stop(command->out);
    cordon_pump_stop(command->err);
    return ok && cordon_pump_check(command->out, error) && cordon_pump_check(command->err, error);
}

static gboolean begin(const CordonSession *session, Command *command, GError **error)
{
    const CordonExec *exec = command->exec;

    *command->exit = (CordonExit){ 0 };
    command->line = cordon_session_request(session, CORDON_SERVICE_EXEC, &command->streams, error);
    if (command->line < 0)
        return FALSE;

    g_auto(GStrv) environment = make_environment(session, command);
    CordonExecRequest request = { .cwd = exec->cwd,
                                  .argv = exec->argv,
                                  .env = (const char *const *)environment };
    request.flags = (exec->root ? CORDON_EXEC_ROOT : 0) | (exec->last ? CORDON_EXEC_LAST : 0);
    if (command->console->tty) {
        request.flags |= CORDON_EXEC_TTY;
        request.flags |= exec->keep                         ? CORDON_EXEC_KEEP
                         : isatty(command->console->fds[2]) ? 0
                                                            : CORDON_EXEC_PIPE_STDERR;
        request.rows = command->console->rows;
        request.columns = command->console->columns;
    }
    cordon_stream_set_patience(command->streams.fds[CORDON_EXEC_CONTROL], CONTROL_PATIENCE_S);
    if (!cordon_exec_request_send(command->streams.fds[CORDON_EXEC_CONTROL], &request)) {
        cordon_fail_errno(error, "cannot send the command to the guest");
        cordon_control_explain(command->line, error);
        return FALSE;
    }
    if (exec->timeout_ms > 0)
        step_after(command, exec->timeout_ms);
    /* After a halt cordon still has errands in the guest, such as fetching commits. */
    if (exec->last || command->console->events >= 0)
        on_halt(command, json_object_get(command->streams.body, "halt"));
    return TRUE;
}

static gboolean pump_and_watch(Command *command, GError **error)
{
    const int *fds = command->console->fds;
    const int *streams = command->streams.fds;

    if ((command->out = cordon_pump_out(streams[CORDON_EXEC_STDIO], fds[1], error)) == NULL ||
        (command->err = cordon_pump_out(streams[CORDON_EXEC_STDERR], fds[2], error)) == NULL)
        return FALSE;
    command->in = cordon_pump_in(fds[0], streams[CORDON_EXEC_STDIO], command->exec->keep);
    return watch(command, error);
}

gboolean cordon_session_exec_on(const CordonSession *session, const CordonExec *exec,
                                const CordonConsole *console, CordonExit *exit, char **why,
                                GError **error)
{
    g_auto(Command) command = { .exec = exec, .console = console, .exit = exit, .line = -1 };
    gboolean ok = begin(session, &command, error) && pump_and_watch(&command, error);

    *why = g_steal_pointer(&command.why);
    return ok;
}

gboolean cordon_session_exec(const CordonSession *session, const CordonExec *exec, const int fds[3],
                             CordonExit *exit, GError **error)
{
    const CordonConsole console = { .fds = { fds[0], fds[1], fds[2] }, .events = -1 };
    g_autofree char *why = NULL;

    return cordon_session_exec_on(session, exec, &console, exit, &why, error);
}

void cordon_capture_clear(CordonCapture *capture)
{
    g_clear_pointer(&capture->out, g_bytes_unref);
    g_clear_pointer(&capture->err, g_bytes_unref);
}

gboolean cordon_session_capture(const CordonSession *session, const CordonExec *exec, GBytes *input,
                                gsize limit, CordonCapture *capture, GError **error)
{
    static const CordonConsole nobody = { .fds = { -1, -1, -1 }, .events = -1 };
    g_auto(Command)
        command = { .exec = exec, .console = &nobody, .exit = &capture->exit, .line = -1 };
    cordon_autofd int source = -1;

    *capture = (CordonCapture){ 0 };
    if (input != NULL &&
        (source = cordon_memory_file(g_bytes_get_data(input, NULL), g_bytes_get_size(input))) < 0)
        return cordon_fail_errno(error, "cannot hold the command's input");
    if (!begin(session, &command, error))
        return FALSE;
    command.in = cordon_pump_in(source, command.streams.fds[CORDON_EXEC_STDIO], FALSE);
    command.out = cordon_pump_keep(command.streams.fds[CORDON_EXEC_STDIO], limit);
    command.err = cordon_pump_keep(command.streams.fds[CORDON_EXEC_STDERR], limit);
    if (!watch(&command, error))
        return FALSE;
    capture->out = cordon_pump_take(command.out, &capture->truncated);
    capture->err = cordon_pump_take(command.err, &capture->truncated);
    return TRUE;
}
