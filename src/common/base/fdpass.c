#include "base/fdpass.h"

#include "os/os.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

typedef union {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int) * CORDON_FDPASS_MAX)];
} Rights;

static gssize send_packet(int socket, const void *bytes, gsize size, const int *fds, guint n_fds,
                          int flags)
{
    struct iovec part = { (void *)bytes, size };
    struct msghdr packet = { .msg_iov = &part, .msg_iovlen = 1 };
    Rights rights = { .space = { 0 } };

    g_assert(n_fds <= CORDON_FDPASS_MAX);
    if (n_fds > 0) {
        rights.header.cmsg_len = CMSG_LEN(sizeof(int) * n_fds);
        rights.header.cmsg_level = SOL_SOCKET;
        rights.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&rights.header), fds, sizeof(int) * n_fds);
        packet.msg_control = &rights;
        packet.msg_controllen = CMSG_SPACE(sizeof(int) * n_fds);
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &packet, MSG_NOSIGNAL | flags));
}

gboolean cordon_fdpass_send(int socket, const void *bytes, gsize size, const int *fds, guint n_fds)
{
    return send_packet(socket, bytes, size, fds, n_fds, MSG_DONTWAIT) == (gssize)size;
}

gboolean cordon_fdpass_send_waiting(int socket, const void *bytes, gsize size, const int *fds,
                                    guint n_fds)
{
    return send_packet(socket, bytes, size, fds, n_fds, 0) >= 0;
}

gssize cordon_fdpass_receive(int socket, void *bytes, gsize size, int fds[CORDON_FDPASS_MAX],
                             gboolean *whole)
{
    struct iovec part = { bytes, size };
    Rights rights;
    struct msghdr packet = {
        .msg_iov = &part,
        .msg_iovlen = 1,
        .msg_control = &rights,
        .msg_controllen = sizeof rights,
    };
    gssize got = cordon_os_receive(socket, &packet);
    struct cmsghdr *header = got < 0 ? NULL : CMSG_FIRSTHDR(&packet);

    memset(fds, -1, sizeof(int) * CORDON_FDPASS_MAX);
    if (header != NULL && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS)
        memcpy(fds, CMSG_DATA(header), header->cmsg_len - CMSG_LEN(0));
    if (whole != NULL)
        *whole = !(packet.msg_flags & (MSG_TRUNC | MSG_CTRUNC));
    return got;
}
