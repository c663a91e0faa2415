#pragma once

#include "client/session.h"

/* Ends all processes in the guest and writes what was changed since boot to @fd, as EROFS. */
gboolean cordon_layer_receive(const CordonSession *session, int fd, GError **error);

/* Runs @argv as root, and copies its output to @fd: at most as much as the guest's disk holds. */
gboolean cordon_layer_receive_output(const CordonSession *session, const char *const *argv, int fd,
                                     GError **error);
