/* Judging a request. No connection to the server is asked for until it has passed every check. */
#pragma once

#include "gateway/connection.h"

/* Serves the guest's next request. Returns: whether another may follow. */
gboolean cordon_judge_next_request(CordonConnection *connection);
