/* Starting a command, and seeing it through where nobody types. */
#include "client/session-exec.h"

#include "base/error.h"
#include "base/file.h"
#include "client/manner.h"
#include "client/session-private.h"
#include "control/control.h"
#include "control/host-locale.h"
#include "wire/boot.h"
#include "wire/protocol.h"

#include <signal.h>
#include <string.h>

enum {
    CONTROL_PATIENCE_S = 30
};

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

/* Init has the rest of @locale, if the workspace was made with one. */
static char **locale_environment(const json_t *locale)
{
    if (locale == NULL)
        return g_environ_setenv(NULL, "LANG", "C.UTF-8", TRUE);

    g_autofree char *zone = cordon_host_locale_zone_override(locale);
    return zone != NULL ? g_environ_setenv(NULL, "TZ", zone, TRUE) : g_new0(char *, 1);
}

static char **make_environment(const CordonSession *session, const CordonExec *exec,
                               const CordonTty *tty, const json_t *reply)
{
    json_t *facts = session->workspace->facts;
    char **environment = locale_environment(json_object_get(facts, "locale"));
    gboolean other = exec->root || exec->user != NULL;

    environment = override(environment, cordon_json_to_strv(json_object_get(facts, "image_env")));
    environment = cordon_manner_apply(environment, session, other);
    if (tty != NULL)
        environment = override(environment, g_strdupv((char **)tty->env));
    environment = override(environment, cordon_json_to_strv(json_object_get(facts, "env")));
    environment = override(environment, g_strdupv((char **)session->policy->env->pdata));
    environment = override(environment, cordon_json_to_strv(json_object_get(reply, "env")));
    environment = override(environment, g_strdupv((char **)exec->env));
    return put_agent_on_path(environment, cordon_json_string(facts, "agent"), other);
}

static guint32 flags_of(const CordonSession *session, const CordonExec *exec, const CordonTty *tty)
{
    gboolean root = exec->root || cordon_manner_wants_root(session);
    guint32 flags = (root ? CORDON_EXEC_ROOT : 0) | (exec->last ? CORDON_EXEC_LAST : 0);

    if (tty == NULL)
        return flags;
    if (exec->keep)
        return flags | CORDON_EXEC_TTY | CORDON_EXEC_KEEP;
    return flags | CORDON_EXEC_TTY | (tty->has_errors ? 0 : CORDON_EXEC_PIPE_STDERR);
}

CordonRunning *cordon_session_launch(const CordonSession *session, const CordonExec *exec,
                                     const CordonTty *tty, GError **error)
{
    g_auto(CordonMessage) streams = { 0 };
    int line = cordon_session_request(session, CORDON_SERVICE_EXEC, &streams, error);

    if (line < 0)
        return NULL;

    g_autoptr(CordonRunning) running = cordon_running_new(line, &streams);
    g_auto(GStrv) environment = make_environment(session, exec, tty, running->streams.body);
    const CordonExecRequest request = { .flags = flags_of(session, exec, tty),
                                        .rows = tty != NULL ? tty->rows : 0,
                                        .columns = tty != NULL ? tty->columns : 0,
                                        .cwd = exec->cwd,
                                        .argv = exec->argv,
                                        .env = (const char *const *)environment,
                                        .user = exec->user };

    cordon_stream_set_patience(running->streams.fds[CORDON_EXEC_CONTROL], CONTROL_PATIENCE_S);
    if (!cordon_exec_request_send(running->streams.fds[CORDON_EXEC_CONTROL], &request)) {
        cordon_fail_errno(error, "cannot send the command to the guest");
        cordon_control_explain(line, error);
        return NULL;
    }
    if (exec->timeout_ms > 0)
        cordon_running_set_timeout(running, exec->timeout_ms);
    /* After a halt cordon still has errands in the guest, such as fetching commits. */
    if (exec->last || exec->attended)
        cordon_running_halt(running, json_object_get(running->streams.body, "halt"));
    return g_steal_pointer(&running);
}

gboolean cordon_session_pump(CordonRunning *running, const int fds[3], GError **error)
{
    const int *streams = running->streams.fds;

    if ((running->out = cordon_pump_out(streams[CORDON_EXEC_STDIO], fds[1], error)) == NULL ||
        (running->err = cordon_pump_out(streams[CORDON_EXEC_STDERR], fds[2], error)) == NULL)
        return FALSE;
    running->in = cordon_pump_in(fds[0], streams[CORDON_EXEC_STDIO]);
    return TRUE;
}

static gboolean see_through(CordonRunning *running, const CordonExec *exec, CordonExit *exit,
                            GError **error)
{
    struct pollfd cancel = { .fd = exec->cancel_fd > 0 ? exec->cancel_fd : -1, .events = POLLIN };
    gboolean ok = TRUE;

    while (ok && !cordon_running_is_over(running)) {
        ok = cordon_running_wait(running, &cancel, 1, -1, error);
        if (ok && cancel.revents != 0) {
            cancel.fd = -1;
            cordon_running_cancel(running, SIGKILL);
        }
    }
    *exit = running->exit;
    return cordon_running_stop_pumps(running, ok ? error : NULL) && ok;
}

gboolean cordon_session_exec(const CordonSession *session, const CordonExec *exec, const int fds[3],
                             CordonExit *exit, GError **error)
{
    g_autoptr(CordonRunning) running = cordon_session_launch(session, exec, NULL, error);

    *exit = (CordonExit){ 0 };
    return running != NULL && cordon_session_pump(running, fds, error) &&
           see_through(running, exec, exit, error);
}

void cordon_capture_clear(CordonCapture *capture)
{
    g_clear_pointer(&capture->out, g_bytes_unref);
    g_clear_pointer(&capture->err, g_bytes_unref);
}

gboolean cordon_session_capture(const CordonSession *session, const CordonExec *exec, GBytes *input,
                                gsize limit, CordonCapture *capture, GError **error)
{
    cordon_autofd int source = -1;

    *capture = (CordonCapture){ 0 };
    if (input != NULL &&
        (source = cordon_memory_file(g_bytes_get_data(input, NULL), g_bytes_get_size(input))) < 0)
        return cordon_fail_errno(error, "cannot hold the command's input");

    g_autoptr(CordonRunning) running = cordon_session_launch(session, exec, NULL, error);
    if (running == NULL)
        return FALSE;
    running->in = cordon_pump_in(source, running->streams.fds[CORDON_EXEC_STDIO]);
    running->out = cordon_pump_keep(running->streams.fds[CORDON_EXEC_STDIO], limit);
    running->err = cordon_pump_keep(running->streams.fds[CORDON_EXEC_STDERR], limit);
    if (!see_through(running, exec, &capture->exit, error))
        return FALSE;
    capture->out = cordon_pump_take(running->out, &capture->truncated);
    capture->err = cordon_pump_take(running->err, &capture->truncated);
    return TRUE;
}
