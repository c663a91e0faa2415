/* The bodies of the calls about whole sandboxes, checked. No I/O. */
#pragma once

#include "base/json.h"

typedef enum {
    CORDON_WISH_NOTHING,
    CORDON_WISH_CREATE,
    CORDON_WISH_CONNECT,
    CORDON_WISH_TIMEOUT,
    CORDON_WISH_PAUSE,
    CORDON_WISH_FORK,
    CORDON_WISH_SNAPSHOT,
    CORDON_WISH_NETWORK,
    CORDON_WISH_RETENTION,
    CORDON_N_WISHES
} CordonWish;

/* Returns: the body, with the "timeout" and "templateID" that it may leave out. */
json_t *cordon_wishes_read(CordonWish kind, const void *body, gsize size, GError **error);
