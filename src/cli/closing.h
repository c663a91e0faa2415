/* The end of a run: the closing line and the question that follows it. */
#pragma once

#include "review/changes.h"

#include <jansson.h>

typedef enum {
    CORDON_ANSWER_ASK,
    CORDON_ANSWER_APPLY,
    CORDON_ANSWER_DISCARD
} CordonAnswer;

/*
 * Says that workspace @name closed with @changes (NULL: none) and @refused refused connections,
 * then applies, discards or keeps the changes. It asks only on a terminal, which must be restored
 * by now. Adds "changes" to @result (nullable), for --result. A conflict under --apply is an error.
 */
gboolean cordon_closing(const char *name, CordonChanges *changes, guint refused,
                        CordonAnswer answer, json_t *result, GError **error);
