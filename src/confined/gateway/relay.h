/* Uninspected traffic: tcp: rules, host ports, and a WebSocket once the server has agreed to it. */
#pragma once

#include "gateway/upstream.h"

/* Copies bytes both ways until both sides are done, and records how many. */
void cordon_relay(CordonConnection *connection, const CordonUpstream *upstream);
