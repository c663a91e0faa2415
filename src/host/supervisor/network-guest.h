/* What the guest asks of the network. */
#pragma once

#include "supervisor/network.h"

/*
 * The guest connected to @host (hostile text). Takes @stream, one end of a SOCK_STREAM socket pair
 * whose other end is the guest's stream. A refusal is answered on it, so every stream is accepted.
 */
void cordon_network_connect(CordonNetwork *network, const char *host, guint16 port, int stream);
/* The guest looked up @host with DNS record @type. Only recorded: no query is sent. */
void cordon_network_lookup(CordonNetwork *network, const char *host, guint16 type);
