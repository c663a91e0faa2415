/* One request and its response. */
#pragma once

#include "gateway/peer.h"
#include "gateway/pool.h"

typedef struct {
    CordonConnection *connection;
    CordonPeer *guest;
    CordonPool *pool;
    CordonUpstream *upstream; /* while one is taken from @pool */
    CordonHttp *request;
    CordonApi api;               /* if this is a model call */
    CordonModelVerdict *verdict; /* on that call */
    gsize reserved;              /* for holding it */
    json_t *entry;               /* for the record */
    guint64 sent, received;      /* bytes */
    CordonTokens tokens;
    guint status;      /* given to the guest, or 0 so far */
    gboolean reusable; /* the guest may send another request */
} CordonExchange;

/* Queues a whole response of the gateway's own. A NULL @type is JSON. */
void cordon_exchange_answer(CordonExchange *exchange, guint status, const char *phrase,
                            const char *type, GBytes *body);

/* Whether this is a gRPC call, whose client shows no error but one in gRPC's own form. */
gboolean cordon_exchange_is_grpc(const CordonExchange *exchange);

/* These note the reason and, unless a response has begun, answer with it. They return FALSE. */
gboolean cordon_exchange_refuse(CordonExchange *exchange, guint status, const char *reason,
                                const char *rule);
gboolean cordon_exchange_fail(CordonExchange *exchange, const char *reason);
gboolean cordon_exchange_refuse_malformed(CordonExchange *exchange, const GError *error);

/* Counts against a budget, refusing the request if that is spent. */
gboolean cordon_exchange_spend(CordonExchange *exchange, CordonCount count, guint64 amount);
