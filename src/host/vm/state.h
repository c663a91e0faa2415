/*
 * A machine's state on its way between a file and QEMU. It goes through a socket, because QEMU 11
 * takes no regular file as a descriptor. So it is also cordon that meets a full disk, and can say
 * so.
 */
#pragma once

#include <glib.h>

typedef struct {
    int file, socket;
    int qemu_end; /* the caller's */
    gboolean saving;
    int failure; /* errno from the file */
    GThread *thread;
} CordonStatePump;

/* Borrows @file. Returns: QEMU's end of the socket, or -1. */
int cordon_state_pump_start(CordonStatePump *pump, int file, gboolean saving, GError **error);

/* Call once QEMU has finished or failed, with its end still open. Fails only if the file did. */
gboolean cordon_state_pump_finish(CordonStatePump *pump, GError **error);
