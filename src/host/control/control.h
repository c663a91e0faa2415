/*
 * Requests to a workspace's supervisor.
 *
 * A request is one JSON object with an "op", on a connection of its own, so any number of threads
 * and processes can ask at once. supervisor/states.c says which may be asked when. A reply that has
 * "error" becomes a GError. A connection left open is told when the workspace halts or fails.
 */
#pragma once

#include "base/message.h"
#include "store/workspace.h"

/* The CA and the placeholders, in the workspace's folder. A fork needs them too. */
#define CORDON_NETWORK_FILE "network.json"

/* Returns: what a supervisor that is started now gets of this process's environment. */
GStrv cordon_control_environment(void);
/* Starts a supervisor, with @errors (or -1) as its error output. Returns: the owner's line. */
int cordon_control_spawn(const CordonWorkspace *workspace, int errors, GPid *pid, GError **error);

/*
 * Returns: the state of @workspace once it is neither starting nor ending, or after 30 seconds.
 * The caller must not hold its lock.
 */
CordonWorkspaceState cordon_control_await(const CordonWorkspace *workspace);

/* Takes @request. Returns: the reply. */
json_t *cordon_control_call(const CordonWorkspace *workspace, json_t *request, GError **error);

/* The same in steps, for requests and replies that carry descriptors. */
int cordon_control_connect(const CordonWorkspace *workspace, GError **error);
gboolean cordon_control_send(int line, json_t *request, const int *fds, guint n_fds,
                             GError **error);
/* Passes over news of a halt. */
gboolean cordon_control_reply(int line, CordonMessage *reply, GError **error);
/* The next message of any kind. */
gboolean cordon_control_receive(int line, CordonMessage *message, GError **error);

/* If the supervisor has reported a failure on @line, or does shortly, that replaces *@error. */
void cordon_control_explain(int line, GError **error);

/* For any socket in a workspace's folder, such as the supervisor's. The second sets errno. */
#define CORDON_CONTROL_SOCKET "control"
int cordon_control_listen(const CordonWorkspace *workspace, const char *name, GError **error);
int cordon_control_dial(const CordonWorkspace *workspace, const char *name);
/* Returns: the next connection, or -1 if there is none or it is another user's. */
int cordon_control_accept(int listener);
