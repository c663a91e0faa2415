/* Carrying a request over one connection to its server, and the response back. */
#pragma once

#include "gateway/exchange.h"

typedef enum {
    CORDON_SETTLED,    /* the guest has its answer or an error, or has left */
    CORDON_UNANSWERED, /* the server closed the connection without a word */
    CORDON_DECLINED,   /* and is known not to have acted on the request */
} CordonOutcome;

/* Gives @exchange->upstream back to the pool, unless it has become a WebSocket. */
CordonOutcome cordon_transfer(CordonExchange *exchange);
