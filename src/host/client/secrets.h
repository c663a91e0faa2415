/*
 * What the network needs from the user's own session: keys, proxies, CAs, the model server.
 *
 * Only cordon-gateway keeps a key. Keys are written to a socket as soon as they are read, and are
 * wiped here. The supervisor passes that socket on unread, and is told only where things are.
 */
#pragma once

#include <glib.h>
#include <jansson.h>

#include "policy/policy.h"

typedef struct {
    /*
     * Holds no key: {"proxy": {"http", "https": {"host", "port"}, "none"}, "ca", "model_server",
     * "login": {"rules"}, "private": whether there are any keys}.
     */
    json_t *routes;
    int keys; /* a socket on which one message waits; see messages/gateway.h */
} CordonSecrets;

/*
 * Reads each secret from its variable, file or command. Call it in the process that has the user's
 * environment and terminal.
 *
 * @login is NULL, or {"tokens": [text], "rules": [those that name its provider]}. Its "tokens" are
 * taken out and wiped, so it serves one start. Whoever opens a login calls
 * cordon_secrets_protect_process() before reading it, and wipes every other copy of its tokens and
 * files as soon as the guest has them, not at the end of the run.
 */
CordonSecrets *cordon_secrets_read(const CordonPolicy *policy, json_t *login, GError **error);
void cordon_secrets_free(CordonSecrets *secrets);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonSecrets, cordon_secrets_free)

/* Keeps this process out of core dumps and from debuggers, and has jansson wipe what it frees. */
void cordon_secrets_protect_process(void);
