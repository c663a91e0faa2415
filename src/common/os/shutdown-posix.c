#include "os/os.h"

/* Both at once if it can be, so that a peer that reads the end also finds the socket hung up. */
void cordon_os_hang_up(int socket)
{
    /* macOS refuses that once either direction has ended. */
    if (shutdown(socket, SHUT_RDWR) < 0) {
        shutdown(socket, SHUT_WR);
        shutdown(socket, SHUT_RD);
    }
}

/* After SHUT_RD, macOS lets the peer go on writing, and drops the bytes. */
bool cordon_os_refuse_input(int socket __attribute__((unused)))
{
    return false;
}
