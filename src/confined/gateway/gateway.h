/* What all of the gateway's connections share. Every function may be called from any thread. */
#pragma once

#include "gateway/bridge/bridge.h"
#include "gateway/tls.h"
#include "policy/policy.h"

typedef enum {
    CORDON_COUNT_REQUESTS,
    CORDON_COUNT_UPLOADED,
    CORDON_COUNT_DOWNLOADED,
    CORDON_COUNT_TOKENS,
    CORDON_COUNTS
} CordonCount;

typedef struct {
    /* Fixed before the first connection. */
    int control;
    json_t *settings; /* the "configure" message, with the keys added */
    CordonAuthority *authority;
    CordonRoots *roots;
    CordonBridge *bridge; /* or NULL */

    GMutex lock; /* over the rest */
    CordonPolicy *policy;
    guint64 counts[CORDON_COUNTS];
    gsize buffered;
    guint64 upstreams;
    char *spent; /* which budget ended the run; never changes once set */
} CordonGateway;

/* Takes @policy. */
void cordon_gateway_set_policy(CordonGateway *gateway, CordonPolicy *policy);
gboolean cordon_gateway_allows(CordonGateway *gateway, const char *host, guint16 port,
                               const char *method, const char *target);
/* See cordon_policy_denies(). */
gboolean cordon_gateway_denies(CordonGateway *gateway, const char *host, guint16 port,
                               const char *method, const char *target);
char *cordon_gateway_suggest(CordonGateway *gateway, const char *host, guint16 port,
                             const char *method, const char *target);
gboolean cordon_gateway_allows_provider_tools(CordonGateway *gateway);
/* These two ask the policy's base URL: see policy/base-url.h. */
gboolean cordon_gateway_may_be_model_call(CordonGateway *gateway, const char *host, guint16 port,
                                          const char *target);
gboolean cordon_gateway_lets_key_go(CordonGateway *gateway, const char *name, gboolean tls,
                                    const char *method, const char *target);
/* Appends to @keys a CordonKey for each secret bound to this endpoint. */
void cordon_gateway_find_keys(CordonGateway *gateway, const char *host, guint16 port, GArray *keys);

/* Asks to use @amount of a budget. If that is too much the run ends, and all later calls fail. */
gboolean cordon_gateway_spend(CordonGateway *gateway, CordonCount count, guint64 amount,
                              GError **error);
/* The same for what has been used already. */
void cordon_gateway_count(CordonGateway *gateway, CordonCount count, guint64 amount);
void cordon_gateway_send_totals(CordonGateway *gateway);

/* Bounds the memory of all the model requests that are being held whole. */
gboolean cordon_gateway_reserve(CordonGateway *gateway, gsize size);
void cordon_gateway_release(CordonGateway *gateway, gsize size);

/* Counts a connection to a server. Unless it is @needed, none is granted past the budget. */
gboolean cordon_gateway_reserve_upstream(CordonGateway *gateway, gboolean needed);
void cordon_gateway_release_upstream(CordonGateway *gateway);

/* Takes @fields. */
void cordon_gateway_record(CordonGateway *gateway, const char *event, json_t *fields);
