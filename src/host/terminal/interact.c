#include "terminal/interact.h"

#include "base/error.h"
#include "base/notice.h"
#include "signals/signals.h"
#include "terminal/terminal.h"

#include <signal.h>
#include <unistd.h>

static gboolean next_event(void *data G_GNUC_UNUSED, CordonExecEvent *event)
{
    int number = cordon_signals_next();

    if (number == SIGWINCH) {
        *event = (CordonExecEvent){ .kind = CORDON_EVENT_RESIZE };
        cordon_terminal_size(&event->rows, &event->columns);
    } else {
        *event = (CordonExecEvent){ .kind = CORDON_EVENT_SIGNAL, .number = (guint8)number };
    }
    return number != 0;
}

gboolean cordon_terminal_interact(const CordonSession *session, const CordonExec *exec,
                                  CordonExit *exit, GError **error)
{
    g_auto(GStrv) environment = cordon_terminal_environment();
    g_autofree char *why = NULL;
    CordonConsole console = {
        .fds = { cordon_terminal_is_background(STDIN_FILENO) ? -1 : STDIN_FILENO, STDOUT_FILENO,
                 STDERR_FILENO },
        .tty = cordon_terminal_available(),
        .env = (const char *const *)environment,
        .next_event = next_event,
    };

    if (exec->keep && !console.tty)
        return cordon_fail(error, "attaching needs a terminal; use `cordon exec` in scripts");
    console.events = cordon_signals_catch(error);
    if (console.events < 0)
        return FALSE;
    /* Only now, so that no change of size goes unnoticed. */
    cordon_terminal_size(&console.rows, &console.columns);

    gboolean ok = (!console.tty || cordon_terminal_make_raw(error)) &&
                  cordon_session_exec_on(session, exec, &console, exit, &why, error);
    cordon_terminal_restore();
    cordon_signals_release();
    if (why != NULL)
        cordon_tell("%s", why);
    return ok;
}
