#include "os/os.h"

int cordon_os_packet_socket(void)
{
    return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
}

int cordon_os_packet_pair(int ends[2])
{
    return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends);
}

int cordon_os_packet_send(int socket, const void *bytes, size_t size, const int *fds,
                          unsigned n_fds, int flags)
{
    return cordon_os_send(socket, bytes, size, fds, n_fds, flags) < 0 ? -1 : 0;
}

ssize_t cordon_os_packet_receive(int socket, void *bytes, size_t size, CordonOsArrival *arrival,
                                 int flags)
{
    return cordon_os_receive(socket, bytes, size, arrival, flags);
}
