/*
 * A thread that copies between one of the guest's streams and a descriptor of
 * the user's. The user's descriptors are shared with other programs and must
 * stay blocking, which is why this is a thread and not a poll loop.
 */
#pragma once

#include "messages/filter.h"

typedef struct CordonPump CordonPump;

/* The descriptors are duplicated. */

/* Copies @from to @stream, then half-closes it. */
CordonPump *cordon_pump_in(int from, int stream);
/* Copies @stream to @to, unread; -1 discards. A terminal is written by a confined filter instead.
 */
CordonPump *cordon_pump_out(int stream, int to, GError **error);
/* Has such a filter write to @to, whatever that is. */
CordonPump *cordon_pump_filter(int stream, int to, CordonFilterOrder order, GError **error);
/* Shows all of @file through one, and waits for that. Sets the @marks that it has left. */
gboolean cordon_pump_show(int file, int terminal, guint32 *marks, GError **error);
/* Keeps the first @limit bytes of @stream, and drops the rest; or the last ones. */
CordonPump *cordon_pump_keep(int stream, gsize limit);
CordonPump *cordon_pump_keep_last(int stream, gsize limit);

/* Becomes readable when the pump has finished. */
int cordon_pump_done_fd(const CordonPump *pump);
/* Whether a pump that has finished lost its reader, and the stream's writer cannot tell. */
gboolean cordon_pump_is_unheeded(const CordonPump *pump);
/* Fails if a pump that has finished could not deliver all of the output. */
gboolean cordon_pump_check(const CordonPump *pump, GError **error);

/* Shuts the stream, so that the pump ends as soon as it can, and resets a terminal it wrote to. */
void cordon_pump_stop(CordonPump *pump);
/* Returns: what a stopped pump has kept, with a NUL after it. */
GBytes *cordon_pump_take(CordonPump *pump, gboolean *truncated);
void cordon_pump_free(CordonPump *pump);

/*
 * Frees an outward pump, but leaves the stream for another, and a terminal as it is. Nothing more
 * reaches a terminal. Returns: the marks that are on it.
 */
guint32 cordon_pump_let_go(CordonPump *pump);
