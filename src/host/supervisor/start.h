/* Bringing a machine up: "boot" starts it, and "setup" makes it one particular workspace. */
#pragma once

#include "supervisor/supervisor.h"

/* {"kind", "machine", "folder", "unwanted", "boot": from the disk} and the lock. No reply. */
gboolean cordon_do_boot(const CordonTurn *turn);
/* {"name", "routes"} and the socket of the keys; only the name if the machine is sealed. */
gboolean cordon_do_configure(const CordonTurn *turn);
/* Opens the control socket, and answers the setup with {"booted"}. */
gboolean cordon_do_serve(const CordonTurn *turn);
/* The same for a guest that is at work already, so the clock starts. */
gboolean cordon_do_serve_again(const CordonTurn *turn);
