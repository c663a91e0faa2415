/* A command in the guest as if it were this process: on its stdio or terminal, with its signals. */
#pragma once

#include "client/session-exec.h"

/* As cordon_session_exec(). Says why, if the workspace was halted meanwhile. */
gboolean cordon_terminal_interact(const CordonSession *session, const CordonExec *exec,
                                  CordonExit *exit, GError **error);
