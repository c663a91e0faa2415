#include "base/fdpass.h"

#include "os/os.h"

#include <string.h>

gboolean cordon_fdpass_send(int socket, const void *bytes, gsize size, const int *fds, guint n_fds)
{
    g_assert(n_fds <= CORDON_FDPASS_MAX);
    return cordon_os_packet_send(socket, bytes, size, fds, n_fds, CORDON_SEND_NOW) == 0;
}

gboolean cordon_fdpass_send_waiting(int socket, const void *bytes, gsize size, const int *fds,
                                    guint n_fds)
{
    g_assert(n_fds <= CORDON_FDPASS_MAX);
    return cordon_os_packet_send(socket, bytes, size, fds, n_fds, 0) == 0;
}

gssize cordon_fdpass_receive(int socket, void *bytes, gsize size, int fds[CORDON_FDPASS_MAX],
                             gboolean *whole)
{
    CordonOsArrival arrival = { fds, CORDON_FDPASS_MAX };

    memset(fds, -1, sizeof(int) * CORDON_FDPASS_MAX);

    gssize got = cordon_os_packet_receive(socket, bytes, size, &arrival, 0);
    if (whole != NULL)
        *whole = !arrival.cut;
    return got;
}

gssize cordon_fdpass_receive_bytes(int socket, void *bytes, gsize size, int flags)
{
    return cordon_os_packet_receive(socket, bytes, size, &(CordonOsArrival){ 0 }, flags);
}
