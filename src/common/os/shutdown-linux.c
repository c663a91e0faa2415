#include "os/os.h"

void cordon_os_hang_up(int socket)
{
    shutdown(socket, SHUT_RDWR);
}

bool cordon_os_refuse_input(int socket)
{
    shutdown(socket, SHUT_RD);
    return true;
}
