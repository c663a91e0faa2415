/* The menu that Ctrl-] opens while a guest has the terminal. */
#pragma once

#include "terminal/console.h"

/* Returns: NOT, to go back to the guest; FOR_SHELL; or DETACHING. */
CordonLeft cordon_host_menu(const CordonSession *session, CordonConsole *console,
                            gboolean may_detach);
