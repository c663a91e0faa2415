#pragma once

#include "client/session.h"

/* Ends all processes in the guest and writes what was changed since boot to @fd, as EROFS. */
gboolean cordon_layer_receive(const CordonSession *session, int fd, GError **error);
