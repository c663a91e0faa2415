/*
 * A thread that copies between one of the guest's streams and a descriptor of
 * the user's. The user's descriptors are shared with other programs and must
 * stay blocking, which is why this is a thread and not a poll loop.
 */
#pragma once

#include <glib.h>

typedef struct CordonPump CordonPump;

/* The descriptors are duplicated. */

/* Copies @from to @stream, then half-closes it. With @detachable, Ctrl-P Ctrl-Q ends the copying.
 */
CordonPump *cordon_pump_in(int from, int stream, gboolean detachable);
/* Copies @stream to @to, unread; -1 discards. A terminal is written by a confined filter instead.
 */
CordonPump *cordon_pump_out(int stream, int to, GError **error);
/* Keeps the first @limit bytes of @stream, and drops the rest. */
CordonPump *cordon_pump_keep(int stream, gsize limit);

/* Becomes readable when the pump has finished. */
int cordon_pump_done_fd(const CordonPump *pump);
gboolean cordon_pump_detached(const CordonPump *pump);
/* Fails if a pump that has finished could not deliver all of the output. */
gboolean cordon_pump_check(const CordonPump *pump, GError **error);

/* Shuts the stream, so that the pump ends as soon as it can, and resets a terminal it wrote to. */
void cordon_pump_stop(CordonPump *pump);
/* Returns: what a stopped pump has kept, with a NUL after it. */
GBytes *cordon_pump_take(CordonPump *pump, gboolean *truncated);
void cordon_pump_free(CordonPump *pump);
