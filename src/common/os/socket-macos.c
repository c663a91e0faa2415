/*
 * No call here can close a descriptor on exec as it makes it. The gap does no harm, since
 * cordon_spawn() passes on only those that it is given.
 */
#include "os/os-private.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/event.h>
#include <sys/un.h>

/* A local socket holds only 8 KiB unless it asks. */
#define BUFFER_BYTES (512 * 1024)

/* Gives the calling thread a working folder of its own; -1 takes that away. It has no header. */
int pthread_fchdir_np(int folder);

static int adopt(int fd, int flags)
{
    if (fd < 0 || fcntl(fd, F_SETFD, FD_CLOEXEC) < 0 || fcntl(fd, F_SETFL, flags) < 0)
        return cordon_os_abandon(fd);
    return fd;
}

static int adopt_both(const int ends[2], int flags)
{
    if (adopt(ends[0], flags) < 0)
        return cordon_os_abandon(ends[1]);
    return adopt(ends[1], flags) < 0 ? cordon_os_abandon(ends[0]) : 0;
}

/* A local socket is writable only while a whole packet fits, as packet-posix.c expects. */
static int widen(int socket)
{
    setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &(int){ BUFFER_BYTES }, sizeof(int));
    setsockopt(socket, SOL_SOCKET, SO_RCVBUF, &(int){ BUFFER_BYTES }, sizeof(int));
    setsockopt(socket, SOL_SOCKET, SO_SNDLOWAT, &(int){ CORDON_OS_PACKET_MAX + 1024 }, sizeof(int));
    return socket;
}

int cordon_os_pipe(int ends[2], int flags)
{
    return pipe(ends) < 0 ? -1 : adopt_both(ends, flags);
}

int cordon_os_stream_socket(int family, int flags)
{
    int fd = adopt(socket(family, SOCK_STREAM, 0), flags);

    return fd >= 0 && family == AF_UNIX ? widen(fd) : fd;
}

void cordon_os_keep_alive(int socket, int seconds)
{
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPALIVE, &seconds, sizeof seconds);
    setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int));
}

int cordon_os_stream_pair(int ends[2])
{
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
        return -1;
    widen(ends[0]);
    widen(ends[1]);
    return adopt_both(ends, 0);
}

int cordon_os_accept(int listener)
{
    struct sockaddr_storage peer = { 0 };
    socklen_t size = sizeof peer;
    int fd = adopt(accept(listener, (struct sockaddr *)&peer, &size), 0);

    return fd >= 0 && peer.ss_family == AF_UNIX ? widen(fd) : fd;
}

int cordon_os_peer_user(int socket, uid_t *user)
{
    return getpeereid(socket, user, &(gid_t){ 0 });
}

int cordon_os_peer_process(int socket, pid_t *pid)
{
    socklen_t size = sizeof *pid;

    return getsockopt(socket, SOL_LOCAL, LOCAL_PEERPID, pid, &size);
}

static int call_at(int (*call)(int, const struct sockaddr *, socklen_t), int socket, int folder,
                   const char *name)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    const int room = sizeof address.sun_path;

    errno = ENAMETOOLONG;
    if (snprintf(address.sun_path, room, "%s", name) >= room || pthread_fchdir_np(folder) != 0)
        return -1;

    int result = call(socket, (struct sockaddr *)&address, sizeof address), cause = errno;
    pthread_fchdir_np(-1);
    errno = cause;
    return result;
}

int cordon_os_bind_at(int socket, int folder, const char *name)
{
    return call_at(bind, socket, folder, name);
}

int cordon_os_connect_at(int socket, int folder, const char *name)
{
    return call_at(connect, socket, folder, name);
}

/* A queue is readable while it has an event, and no child inherits one. */
static int change_event(int queue, uint16_t flags, uint32_t notes)
{
    const struct kevent change = { .filter = EVFILT_USER, .flags = flags, .fflags = notes };

    return kevent(queue, &change, 1, NULL, 0, NULL);
}

int cordon_os_event(void)
{
    int queue = kqueue();

    if (queue < 0 || change_event(queue, EV_ADD | EV_CLEAR, 0) < 0)
        return cordon_os_abandon(queue);
    return queue;
}

void cordon_os_event_raise(int event)
{
    change_event(event, 0, NOTE_TRIGGER);
}

void cordon_os_event_lower(int event)
{
    kevent(event, NULL, 0, &(struct kevent){ 0 }, 1, &(struct timespec){ 0 });
}
