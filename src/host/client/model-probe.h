/*
 * Having cordon-probe ask one server what it is. The name is resolved and the sockets are made
 * here, so the probe reaches that server and no other, whatever the server has made of it.
 */
#pragma once

#include "base/json.h"

typedef struct {
    const char *url;          /* may lack a scheme, and may end in /v1 */
    const char *const *names; /* the models that it must have */
    gboolean details;         /* ask for each one's context, which can load it */
    const char *key;          /* sent as a Bearer token; or NULL */
    const GPtrArray *cas;     /* files of CAs to trust beside the host's */
} CordonModelQuestion;

/* Returns: as cordon_probe_answer_read(), with the place that was dialled added. */
json_t *cordon_model_probe(const CordonModelQuestion *question, GError **error);
