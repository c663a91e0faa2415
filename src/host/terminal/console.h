/* A command in the guest as if it were this process: on its stdio or terminal, with its signals. */
#pragma once

#include "client/handover.h"
#include "client/session-exec.h"
#include "terminal/keyboard.h"

typedef enum {
    CORDON_CONSOLE_PIPES,
    CORDON_CONSOLE_TERMINAL,
    CORDON_CONSOLE_UNSEEN, /* the guest has a terminal, and the end of its output is kept for later
                            */
} CordonConsoleKind;

/* There is one at a time, since it has the process's signals for as long as it lasts. */
typedef struct {
    CordonConsoleKind kind;
    CordonRunning *running;
    CordonBaton baton;
    CordonKeyboard keyboard; /* with keys.detaches, closing the terminal detaches too */
    int signals;
    int bell;       /* or -1 */
    gboolean stale; /* the guest must draw its screen again */
} CordonConsole;

/* Starts @exec. With @detached it gets a terminal, whether or not this process has one. */
CordonConsole *cordon_console_launch(const CordonSession *session, const CordonExec *exec,
                                     gboolean detached, GError **error);
/* Takes over the run @name, as cordon_handover_take() does, and sets @session. */
CordonConsole *cordon_console_take(const char *name, CordonConsoleKind kind,
                                   CordonSession **session, GError **error);
/* Says why, if the workspace was halted meanwhile. */
void cordon_console_free(CordonConsole *console);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonConsole, cordon_console_free)

typedef enum {
    CORDON_LEFT_NOT,
    CORDON_LEFT_FAILED,
    CORDON_LEFT_OVER, /* running->exit says how */
    /* After these the command is still there, and its output waits. */
    CORDON_LEFT_FOR_MENU,
    CORDON_LEFT_FOR_SHELL,
    CORDON_LEFT_DETACHING,
    CORDON_LEFT_WANTED, /* by another process */
} CordonLeft;

/* Serves the command until there is a reason not to. The terminal is then the user's again. */
CordonLeft cordon_console_serve(CordonConsole *console, GError **error);

/* Stops the command and this job, as Ctrl-Z would, and returns after `fg`. */
void cordon_console_suspend(CordonConsole *console);
/* Acts on a signal to cordon; SIGHUP for a terminal that has gone. Returns: what that leads to. */
CordonLeft cordon_console_signal(CordonConsole *console, int number);
