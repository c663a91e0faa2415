/* One JSON object, with descriptors, per packet of one of os.h's packet sockets. */
#pragma once

#include "base/fdpass.h"
#include "base/json.h"

enum {
    CORDON_MESSAGE_MAX = 128 * 1024
};

typedef struct {
    json_t *body;
    int fds[CORDON_FDPASS_MAX]; /* take one with g_steal_fd() */
    guint n_fds;
} CordonMessage;

/* Frees the body and closes the descriptors that were not taken. */
void cordon_message_clear(CordonMessage *message);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CordonMessage, cordon_message_clear)

/* Takes the reference to body, so json_pack() can be the argument. Borrows the descriptors. */
gboolean cordon_message_send(int socket, json_t *body, const int *fds, guint n_fds, GError **error);

/* Fills a cleared message. When the peer has closed, the code is CORDON_ERROR_NOT_FOUND. */
gboolean cordon_message_receive(int socket, CordonMessage *message, GError **error);
