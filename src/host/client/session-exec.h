/* Commands in a guest. */
#pragma once

#include "client/running.h"
#include "wire/service.h"

typedef struct {
    const char *const *argv; /* NULL or empty for the user's shell */
    const char *const *env;  /* NAME=VALUE, over the workspace's */
    const char *cwd;         /* NULL for the project, or the home folder without one */
    const char *user;        /* an account of the guest, by name or number; NULL for the usual */
    gboolean root;
    gboolean last;     /* when it exits, kill everything else in the guest */
    gboolean keep;     /* on a tty only: the session that survives detaching */
    gboolean attended; /* it is the user's, and ends if the workspace has been halted */
    gint64 timeout_ms; /* 0 for none */
    int cancel_fd;     /* if above 0, the command is killed once this is readable */
} CordonExec;

/*
 * The exec calls return FALSE only when cordon or the machine failed; how the
 * command fared is in @exit.
 */

/* Runs a command on @fds (stdin, stdout, stderr; -1 for none), which stay open. */
gboolean cordon_session_exec(const CordonSession *session, const CordonExec *exec, const int fds[3],
                             CordonExit *exit, GError **error);

/* A terminal for a command. */
typedef struct {
    guint16 rows, columns;
    const char *const *env;
    gboolean has_errors; /* else those keep a stream of their own */
} CordonTty;

/* The first steps of that, for a caller that does its own waiting. @tty is nullable. */
CordonRunning *cordon_session_launch(const CordonSession *session, const CordonExec *exec,
                                     const CordonTty *tty, GError **error);
gboolean cordon_session_pump(CordonRunning *running, const int fds[3], GError **error);

typedef struct {
    CordonExit exit;
    GBytes *out, *err;  /* followed by a NUL that is not counted */
    gboolean truncated; /* more than the limit came; the rest was dropped */
} CordonCapture;

void cordon_capture_clear(CordonCapture *capture);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CordonCapture, cordon_capture_clear)

/* Runs it with @input (may be NULL) and keeps up to @limit bytes of each output. */
gboolean cordon_session_capture(const CordonSession *session, const CordonExec *exec, GBytes *input,
                                gsize limit, CordonCapture *capture, GError **error);

/* For the @env of each git that cordon runs in a guest: the project's hooks are for the user's. */
#define CORDON_GIT_NO_HOOKS "GIT_CONFIG_PARAMETERS='core.hooksPath=/dev/null'"
