#include "os/os.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/un.h>
#include <unistd.h>

int cordon_os_pipe(int ends[2], int flags)
{
    return pipe2(ends, O_CLOEXEC | flags);
}

int cordon_os_stream_socket(int family, int flags)
{
    return socket(family, SOCK_STREAM | SOCK_CLOEXEC | (flags & O_NONBLOCK ? SOCK_NONBLOCK : 0), 0);
}

void cordon_os_keep_alive(int socket, int seconds)
{
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof seconds);
    setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int));
}

int cordon_os_stream_pair(int ends[2])
{
    return socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
}

int cordon_os_accept(int listener)
{
    return accept4(listener, NULL, NULL, SOCK_CLOEXEC);
}

static int ask_peer(int socket, struct ucred *peer)
{
    socklen_t size = sizeof *peer;

    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, peer, &size);
}

int cordon_os_peer_user(int socket, uid_t *user)
{
    struct ucred peer;

    if (ask_peer(socket, &peer) < 0)
        return -1;
    *user = peer.uid;
    return 0;
}

int cordon_os_peer_process(int socket, pid_t *pid)
{
    struct ucred peer;

    if (ask_peer(socket, &peer) < 0)
        return -1;
    *pid = peer.pid;
    return 0;
}

static bool name_at(int folder, const char *name, struct sockaddr_un *address)
{
    const int room = sizeof address->sun_path;

    *address = (struct sockaddr_un){ .sun_family = AF_UNIX };
    errno = ENAMETOOLONG;
    return snprintf(address->sun_path, room, "/proc/self/fd/%d/%s", folder, name) < room;
}

int cordon_os_bind_at(int socket, int folder, const char *name)
{
    struct sockaddr_un address;

    return name_at(folder, name, &address) ? bind(socket, &address, sizeof address) : -1;
}

int cordon_os_connect_at(int socket, int folder, const char *name)
{
    struct sockaddr_un address;

    return name_at(folder, name, &address) ? connect(socket, &address, sizeof address) : -1;
}

int cordon_os_event(void)
{
    return eventfd(0, EFD_CLOEXEC);
}

void cordon_os_event_raise(int event)
{
    eventfd_write(event, 1);
}

void cordon_os_event_lower(int event)
{
    eventfd_read(event, &(eventfd_t){ 0 });
}
