/* Taking one connection of the guest's from its first byte to its end. */
#pragma once

#include "gateway/connection.h"

void cordon_serve_connection(CordonConnection *connection);
