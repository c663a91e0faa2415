/* Taking over the terminal of the user's ssh, by posing as the master of a shared connection. */
#pragma once

#include <glib.h>

/* Returns: the ControlPath, or NULL if the state folder's path is too long for a socket. */
char *cordon_ssh_master_path(void);

typedef struct {
    int socket;            /* readable once the client has gone */
    int fds[3];            /* its standard input, output and error */
    guint32 type, request; /* of its last message */
} CordonSshSession;

/*
 * Listens for the ssh with this @pid, and forks. Returns: FALSE on failure. The parent returns at
 * once, with no socket in @session; the child when it has the session, and exits if none comes.
 */
gboolean cordon_ssh_master_start(GPid pid, CordonSshSession *session, GError **error);

/* Has the client exit with @status. */
void cordon_ssh_master_finish(const CordonSshSession *session, int status);
