#include "base/message.h"

#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "os/os.h"

G_STATIC_ASSERT((int)CORDON_MESSAGE_MAX <= (int)CORDON_OS_PACKET_MAX);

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

    if (!text || strlen(text) > CORDON_MESSAGE_MAX)
        return cordon_fail(error, "a message between cordon's processes is too long or not text");

    gsize size = strlen(text);
    gboolean sent = cordon_fdpass_send_waiting(socket, text, size, fds, n_fds);
    cordon_os_wipe(text, size); /* some messages carry keys */
    return sent || cordon_fail_errno(error, "cannot reach another cordon process");
}

gboolean cordon_message_receive(int socket, CordonMessage *message, GError **error)
{
    g_autofree char *text = g_malloc(CORDON_MESSAGE_MAX);
    gboolean whole;
    gssize size = cordon_fdpass_receive(socket, text, CORDON_MESSAGE_MAX, message->fds, &whole);

    if (size < 0 && errno != ECONNRESET)
        return cordon_fail_errno(error, "cannot hear from another cordon process");

    message->n_fds = 0;
    while (message->n_fds < CORDON_FDPASS_MAX && message->fds[message->n_fds] >= 0)
        message->n_fds++;
    if (size > 0 && whole)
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
