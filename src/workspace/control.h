/*
 * Requests to a workspace's supervisor.
 *
 * A request is one JSON object with an "op", on a connection of its own, so
 * any number of threads and processes can ask at once. The reply is an object;
 * one with "error" becomes a GError. The ops are listed in supervisor.c.
 */
#pragma once

#include "workspace/store.h"

#define CORDON_CONTROL_MAX_FDS 8

/*
 * Sends @request, which is consumed, with @send_fds, which are not. Exactly
 * @n_receive descriptors must come back. Returns: the reply.
 */
json_t *cordon_control_call_fds(const CordonWorkspace *workspace, json_t *request,
                                const int *send_fds, gsize n_send, int *receive_fds,
                                gsize n_receive, GError **error);
json_t *cordon_control_call(const CordonWorkspace *workspace, json_t *request, GError **error);

int cordon_control_connect(const CordonWorkspace *workspace, GError **error);
int cordon_control_listen(const CordonWorkspace *workspace, GError **error);
/* Returns: the next connection, or -1 if there is none or it is another user's. */
int cordon_control_accept(int listener);
