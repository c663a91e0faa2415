/* Bytes with descriptors, over one of os.h's packet sockets. All calls report through errno. */
#pragma once

#include <glib.h>

enum {
    CORDON_FDPASS_MAX = 8
};

/* Never blocks or raises SIGPIPE. Borrows @fds. Returns: whether all of @bytes went. */
gboolean cordon_fdpass_send(int socket, const void *bytes, gsize size, const int *fds, guint n_fds);

/* The same, but waits for room. */
gboolean cordon_fdpass_send_waiting(int socket, const void *bytes, gsize size, const int *fds,
                                    guint n_fds);

/*
 * Receives one packet. Each place in @fds that it does not fill gets -1, as do those for which
 * this process has no descriptor to spare. @whole, unless NULL, is set to whether no byte and no
 * descriptor was cut off. Returns: as recv().
 */
gssize cordon_fdpass_receive(int socket, void *bytes, gsize size, int fds[CORDON_FDPASS_MAX],
                             gboolean *whole);

/* The same, but any descriptors that were sent are dropped. @flags is MSG_DONTWAIT or 0. */
gssize cordon_fdpass_receive_bytes(int socket, void *bytes, gsize size, int flags);
