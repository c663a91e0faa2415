/*
 * What the guest may ask of a model server on the host. This folder is a pure library: the gateway
 * reads a whole request, asks for a verdict, and does the I/O. A CordonBridge is immutable, so
 * threads share it.
 */
#pragma once

#include "gateway/bridge/meter.h"
#include "gateway/bridge/verdict.h"

#include <jansson.h>

/* @server is the description that messages/probe.h defines. */
typedef struct CordonBridge CordonBridge;
CordonBridge *cordon_bridge_new(const json_t *server, GError **error);
void cordon_bridge_free(CordonBridge *bridge);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonBridge, cordon_bridge_free)
CordonModelVerdict *cordon_bridge_decide(const CordonBridge *bridge,
                                         const CordonModelRequest *request);

/* Returns: a warning for the user if the server seems to have cut this prompt, else NULL. */
char *cordon_bridge_cut_warning(const CordonModelVerdict *verdict, CordonTokens tokens);
