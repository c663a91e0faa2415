/* What goes back to a client. */
#pragma once

#include "serve/relay.h"

typedef struct {
    guint status;
    const char *type;   /* NULL for no body */
    GBytes *body;       /* or else: */
    CordonRelay *relay; /* whose output is the body */
    char *next_token;   /* (nullable) of a list that goes on */
} CordonAnswer;

void cordon_answer_clear(CordonAnswer *answer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CordonAnswer, cordon_answer_clear)

/* Takes @body; NULL for none. Returns TRUE. */
gboolean cordon_answer_json(CordonAnswer *answer, guint status, json_t *body);
/* A whole stream of the Connect protocol: @message (nullable), then @last. Takes both. */
void cordon_answer_stream(CordonAnswer *answer, json_t *message, json_t *last);

/* Returns: @error as the API for sandboxes words it. */
json_t *cordon_answer_describe(const GError *error);
/* In the form that the client of @call expects. One that was not @admitted gets HTTP's status. */
void cordon_answer_error(CordonAnswer *answer, const CordonCall *call, gboolean admitted,
                         const GError *error);
