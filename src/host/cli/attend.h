/* The user at a guest's command: serving it, with the host menu and Ctrl-Z in between. */
#pragma once

#include "client/live.h"
#include "terminal/console.h"

/*
 * Returns: FAILED, OVER, WANTED or DETACHING, which the menu offers if it @may_detach. Edits flow
 * through @live (nullable) while the guest has the terminal.
 */
CordonLeft cordon_attend(const CordonSession *session, CordonConsole *console, CordonLive *live,
                         gboolean may_detach, GError **error);

/* All of that for @exec, as cordon_session_exec() would run it. */
gboolean cordon_attend_command(const CordonSession *session, const CordonExec *exec,
                               CordonExit *exit, GError **error);
