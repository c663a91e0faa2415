/* Getting a connection to the server: from the supervisor, through a proxy if need be, with TLS. */
#pragma once

#include "gateway/connection.h"

/* Returns: the upstream's host, and its port unless that goes without saying. */
char *cordon_upstream_authority(const CordonConnection *connection);
/* Sets @connection->upstream. @refused tells a decision of the supervisor's from a failure. */
gboolean cordon_upstream_open(CordonConnection *connection, gboolean *refused, GError **error);
