#include "cli/attend.h"

#include "base/error.h"
#include "cli/host-menu.h"
#include "terminal/terminal.h"

CordonLeft cordon_attend(const CordonSession *session, CordonConsole *console, CordonLive *live,
                         gboolean may_detach, GError **error)
{
    for (;;) {
        if (live != NULL && !cordon_live_start(live, error))
            return CORDON_LEFT_FAILED;

        CordonLeft left = cordon_console_serve(console, error);
        /* It takes locks, which the menu needs and a suspended job must not sit on. */
        if (live != NULL)
            cordon_live_stop(live);
        if (left == CORDON_LEFT_FOR_MENU)
            left = cordon_host_menu(session, console, may_detach);
        if (left == CORDON_LEFT_FOR_SHELL)
            cordon_console_suspend(console);
        else if (left != CORDON_LEFT_NOT)
            return left;
    }
}

gboolean cordon_attend_command(const CordonSession *session, const CordonExec *exec,
                               CordonExit *exit, GError **error)
{
    const char *agent = cordon_json_string(cordon_session_workspace(session)->facts, "agent");

    if (exec->keep && !cordon_terminal_available())
        return cordon_fail(error, "attaching needs a terminal; use `cordon exec` in scripts");

    g_autoptr(CordonConsole) console = cordon_console_launch(session, exec, FALSE, error);
    if (console == NULL)
        return FALSE;
    console->keyboard.keys.suspends =
        agent != NULL && exec->argv != NULL && g_strcmp0(exec->argv[0], agent) == 0;

    CordonLeft left = cordon_attend(session, console, NULL, exec->keep, error);
    *exit = left == CORDON_LEFT_DETACHING ? (CordonExit){ .end = CORDON_END_DETACHED }
                                          : console->running->exit;
    return left != CORDON_LEFT_FAILED;
}
