#include "base/message.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "os/os.h"

typedef union {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int) * CORDON_MESSAGE_MAX_FDS)];
} Rights;

void cordon_message_clear(CordonMessage *message)
{
    g_clear_pointer(&message->body, json_decref);
    while (message->n_fds > 0)
        cordon_close(&message->fds[--message->n_fds]);
}

gboolean cordon_message_send(int socket, json_t *body, const int *fds, guint n_fds, GError **error)
{
    g_autoptr(json_t) owned = body;
    g_autofree char *text = json_dumps(owned, JSON_COMPACT);

    g_assert(n_fds <= CORDON_MESSAGE_MAX_FDS);
    if (!text || strlen(text) > CORDON_MESSAGE_MAX)
        return cordon_fail(error, "a message between cordon's processes is too long or not text");

    struct iovec part = { text, strlen(text) };
    struct msghdr packet = { .msg_iov = &part, .msg_iovlen = 1 };
    Rights rights = { .space = { 0 } };
    if (n_fds > 0) {
        rights.header.cmsg_len = CMSG_LEN(sizeof(int) * n_fds);
        rights.header.cmsg_level = SOL_SOCKET;
        rights.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&rights.header), fds, sizeof(int) * n_fds);
        packet.msg_control = &rights;
        packet.msg_controllen = CMSG_SPACE(sizeof(int) * n_fds);
    }
    ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket, &packet, MSG_NOSIGNAL));
    cordon_os_wipe(text, part.iov_len); /* some messages carry keys */
    return sent >= 0 || cordon_fail_errno(error, "cannot reach another cordon process");
}

gboolean cordon_message_receive(int socket, CordonMessage *message, GError **error)
{
    g_autofree char *text = g_malloc(CORDON_MESSAGE_MAX);
    struct iovec part = { text, CORDON_MESSAGE_MAX };
    Rights rights;
    struct msghdr packet = {
        .msg_iov = &part,
        .msg_iovlen = 1,
        .msg_control = &rights,
        .msg_controllen = sizeof rights,
    };
    ssize_t size = cordon_os_receive(socket, &packet);

    if (size < 0 && errno != ECONNRESET)
        return cordon_fail_errno(error, "cannot hear from another cordon process");

    struct cmsghdr *header = size < 0 ? NULL : CMSG_FIRSTHDR(&packet);
    if (header && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS) {
        message->n_fds = (header->cmsg_len - CMSG_LEN(0)) / sizeof(int);
        memcpy(message->fds, CMSG_DATA(header), sizeof(int) * message->n_fds);
    }
    if (size > 0 && !(packet.msg_flags & (MSG_TRUNC | MSG_CTRUNC)))
        message->body = json_loadb(text, size, JSON_REJECT_DUPLICATES, NULL);
    cordon_os_wipe(text, MAX(size, 0));
    if (json_is_object(message->body))
        return TRUE;
    cordon_message_clear(message);
    g_set_error_literal(error, CORDON_ERROR,
                        size <= 0 ? CORDON_ERROR_NOT_FOUND : CORDON_ERROR_PROTOCOL,
                        size <= 0 ? "another cordon process ended unexpectedly"
                                  : "another cordon process sent a malformed message");
    return FALSE;
}
