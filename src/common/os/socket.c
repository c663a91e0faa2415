#include "os/os.h"

#include <string.h>

#ifdef __linux__
/* Descriptors for which no room is offered never arrive. */
#define OFFERED(room) (room)
#else
/* They all arrive, and one that did not fit could not be closed. No message has more than this. */
#define OFFERED(room) 512
#define MSG_CMSG_CLOEXEC 0
#endif

typedef union {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int) * OFFERED(CORDON_OS_FDS_MAX))];
} Rights;

bool cordon_os_is_hung_up(int socket)
{
    /* macOS reports it only if asked. */
    return poll(&(struct pollfd){ socket, POLLHUP }, 1, 0) > 0;
}

ssize_t cordon_os_send(int socket, const void *bytes, size_t size, const int *fds, unsigned n_fds,
                       int flags)
{
    Rights rights = { .space = { 0 } };
    const struct msghdr message = { .msg_iov = &(struct iovec){ (void *)bytes, size },
                                    .msg_iovlen = 1,
                                    .msg_control = &rights,
                                    .msg_controllen = CMSG_SPACE(sizeof(int) * n_fds) };

    /* Not every confined program may call sendmsg(). */
    if (n_fds == 0)
        return TEMP_FAILURE_RETRY(send(socket, bytes, size, MSG_NOSIGNAL | flags));
    if (n_fds > CORDON_OS_FDS_MAX) {
        errno = EINVAL;
        return -1;
    }
    rights.header.cmsg_len = CMSG_LEN(sizeof(int) * n_fds);
    rights.header.cmsg_level = SOL_SOCKET;
    rights.header.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&rights.header), fds, sizeof(int) * n_fds);
    return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL | flags));
}

static void take_rights(const struct cmsghdr *header, CordonOsArrival *arrival)
{
    for (size_t at = 0; CMSG_LEN(at + sizeof(int)) <= header->cmsg_len; at += sizeof(int)) {
        int fd;

        memcpy(&fd, CMSG_DATA(header) + at, sizeof fd);
        if (arrival->count == arrival->room) {
            arrival->cut = true;
            close(fd);
            continue;
        }
        if (MSG_CMSG_CLOEXEC == 0)
            fcntl(fd, F_SETFD, FD_CLOEXEC);
        arrival->fds[arrival->count++] = fd;
    }
}

ssize_t cordon_os_receive(int socket, void *bytes, size_t size, CordonOsArrival *arrival, int flags)
{
    Rights rights;
    size_t offered = OFFERED(arrival->room < CORDON_OS_FDS_MAX ? arrival->room : CORDON_OS_FDS_MAX);
    struct msghdr message = { .msg_iov = &(struct iovec){ bytes, size },
                              .msg_iovlen = 1,
                              .msg_control = &rights,
                              .msg_controllen = offered > 0 ? CMSG_LEN(sizeof(int) * offered) : 0 };
    ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC | flags));
    const struct cmsghdr *header = got < 0 ? NULL : CMSG_FIRSTHDR(&message);

    arrival->count = 0;
    arrival->cut = got >= 0 && (message.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) != 0;
    if (header != NULL && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS)
        take_rights(header, arrival);
    return got;
}
