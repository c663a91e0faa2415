/* Turns what QEMU says, on its monitor and its error output, into reports. It may be hostile. */
#pragma once

#include "messages/channel.h"

typedef struct {
    void (*report)(void *data, const CordonChannelReport *report);
    void *data;
    CordonBuffer input; /* the line read so far; starts zeroed, and is the caller's to clear */
} CordonQmp;

/* The input may be split anywhere. Returns: FALSE, having reported why, if it is not QMP. */
gboolean cordon_qmp_feed(CordonQmp *qmp, const void *bytes, gsize size);

/* Reports the end of @output as one line. */
void cordon_qmp_quote(const CordonQmp *qmp, const char *output, gsize size);
