/* Counts tokens in a reply's body, streamed or not, in bounded memory. Feed it after relaying. */
#pragma once

#include "gateway/bridge/verdict.h"

typedef struct CordonMeter CordonMeter;
typedef struct {
    guint64 input, output; /* input includes cached tokens */
} CordonTokens;

CordonMeter *cordon_meter_new(CordonApi api, gsize request_size);
void cordon_meter_feed(CordonMeter *meter, const void *bytes, gsize size);
/*
 * Missing counts are estimated from the events and the size of the request. @cancelled: the guest
 * hung up, perhaps before any reply; the server may have read the prompt all the same.
 */
CordonTokens cordon_meter_finish(CordonMeter *meter, gboolean cancelled);
void cordon_meter_free(CordonMeter *meter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonMeter, cordon_meter_free)
