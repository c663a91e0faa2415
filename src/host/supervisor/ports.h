/* Guest ports on the host's loopback. Each connection becomes a stream of the channel. */
#pragma once

#include "supervisor/supervisor.h"

/* Listens on those that the policy publishes. */
gboolean cordon_ports_open(CordonSupervisor *supervisor, GError **error);
/* {"host", "guest"}. A guest port of 0 withdraws the host's. */
gboolean cordon_do_port(const CordonTurn *turn);
