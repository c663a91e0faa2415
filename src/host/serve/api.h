/* The calls about whole sandboxes, snapshots and templates. */
#pragma once

#include "serve/answer.h"
#include "serve/fleet.h"

typedef struct {
    CordonFleet *fleet;
    const char *key;
} CordonApi;

/* Blocks until it is done. */
gboolean cordon_api_answer(const CordonApi *api, const CordonCall *call, const GByteArray *body,
                           CordonAnswer *answer, GError **error);
