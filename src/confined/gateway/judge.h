/* Judging a request. No connection to the server is asked for until it has passed every check. */
#pragma once

#include "gateway/peer.h"
#include "gateway/pool.h"

/* Serves one request from @guest, in either protocol. Returns: whether its link may bring another.
 */
gboolean cordon_judge_request(CordonConnection *connection, CordonPool *pool, CordonPeer *guest);
