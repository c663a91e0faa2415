/*
 * What the supervisor and cordon-gateway say to each other: JSON messages, each with an "op".
 *
 * On the control socket, to the gateway:
 *   configure  name, model_server, login {rules that name its provider}, private (keys
 *              will come), identity (the path of that file), presets (to suggest); the descriptors
 *              listed below
 *   policy     the descriptor of a policy, which replaces the rules
 *   connect    host, port, route (below); descriptors of the guest's stream and of its line
 *   totals     asks for them
 * and from it, through the check in from-gateway.h:
 *   ready      certificate, placeholders {NAME: text}, drafted: the answer to "configure"
 *   record     event, fields
 *   totals     requests, uploaded, downloaded, tokens; every earlier event has been sent
 *   spent      reason: a budget is used up
 *   failure    reason: its last words
 *
 * A line belongs to one guest connection. The gateway sends "dial" on it, saying only whether this
 * is "plain" HTTP, and gets a socket to wherever the supervisor has decided that connection leads.
 * With the socket may come "proxy"; in its place, "error" and whether that was a "refusal".
 *
 * A "record" on a line is answered, with the entry's "id", once it is in the file. Nothing is sent
 * to a server before that answer, so no crash of either process leaves a request unrecorded.
 *
 * Keys come from cordon itself, in one message on a socket that the supervisor does not read:
 * values {NAME: value}, model_key, tokens (of the login), http_proxy_login, https_proxy_login.
 */
#pragma once

#include <glib.h>
#include <jansson.h>

#define CORDON_GATEWAY_CONTROL_FD 3

/* The descriptors of "configure". */
enum {
    CORDON_GATEWAY_FD_KEYS,
    CORDON_GATEWAY_FD_CAS,      /* the trusted ones, in PEM */
    CORDON_GATEWAY_FD_POLICY,   /* as JSON, which can be longer than a message */
    CORDON_GATEWAY_FD_DRAFT,    /* an empty file, which replaces the identity if "drafted" */
    CORDON_GATEWAY_FD_IDENTITY, /* absent until the workspace has one */
};

typedef enum {
    CORDON_GATEWAY_REFUSE,  /* tell the client so, if it speaks HTTP */
    CORDON_GATEWAY_INSPECT, /* HTTP, with or without TLS */
    CORDON_GATEWAY_RELAY,   /* bytes */
    CORDON_GATEWAY_BRIDGE,  /* the host's model server */
} CordonGatewayRoute;

/* How @login, which may be NULL, reaches this endpoint: REFUSE if that is not its provider. */
CordonGatewayRoute cordon_gateway_provider_route(const json_t *login, const char *host,
                                                 guint16 port);

/* Returns: the command line that grants @rule to the workspace @name. */
char *cordon_gateway_fix(const char *name, const char *rule);
