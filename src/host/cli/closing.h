/* The end of a run: what changed, and the question of what to do with it. */
#pragma once

#include "changes/changes.h"
#include "store/workspace.h"

typedef enum {
    CORDON_ANSWER_ASK, /* on a terminal; otherwise keep */
    CORDON_ANSWER_APPLY,
    CORDON_ANSWER_DISCARD
} CordonAnswer;

typedef struct {
    const CordonWorkspace *workspace;
    CordonChanges *changes; /* NULL if there was nothing to collect */
    gboolean whole;         /* else the disk is kept, and nothing is asked */
    gboolean live;          /* files were applied meanwhile, and this is the rest */
    guint refused;          /* connections */
    CordonAnswer answer;
} CordonClosing;

/* Says how the run ended and acts on the answer. Adds "changes" to @result. */
gboolean cordon_closing(const CordonClosing *closing, json_t *result, GError **error);
