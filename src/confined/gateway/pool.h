/*
 * The connections to the server that one connection of the guest's has led to. Its requests share
 * one that speaks HTTP/2, as far as the server allows, and take turns on those that speak HTTP/1.1.
 * Any thread may call these.
 */
#pragma once

#include "gateway/upstream.h"

typedef struct CordonPool CordonPool;

CordonPool *cordon_pool_new(CordonConnection *connection);
/* Every connection must have been given back. */
void cordon_pool_free(CordonPool *pool);

/*
 * Waits for a connection that can carry a request, which may be for a @websocket. Fails as
 * cordon_upstream_open() does. @reused: it was open already, so the server may just be closing it.
 */
CordonUpstream *cordon_pool_take(CordonPool *pool, gboolean websocket, gboolean *reused,
                                 gboolean *refused, GError **error);
/* @fit: it may carry another request. */
void cordon_pool_give_back(CordonPool *pool, CordonUpstream *upstream, gboolean fit);
/* From now on the server is spoken to in HTTP/1.1. */
void cordon_pool_avoid_http2(CordonPool *pool);
