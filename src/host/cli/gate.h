/* What the closing question and the commands apply, review and undo do once they have a set. */
#pragma once

#include "apply/apply.h"

/*
 * Applies, records it and says what happened. Adds "applied", "held", "branches" and so on to
 * @outcome (nullable). A conflict is an error with the code CORDON_ERROR_CONFLICT.
 */
gboolean cordon_gate_apply(CordonChanges *changes, const CordonApplyOptions *options,
                           json_t *outcome, GError **error);

/* Returns: an @outcome in which nothing has happened. */
json_t *cordon_gate_outcome_new(void);

/* Says what was left behind. */
void cordon_gate_warn(const CordonChanges *changes);

/* Returns: @names (nullable) as an array. */
json_t *cordon_gate_names(const GPtrArray *names);

/*
 * Asks for one of @answers, each given as a word or its first letter. Returns: that letter; '\n'
 * for an empty line; 0 at the end of input.
 */
char cordon_gate_ask(const char *question, const char *const *answers);

/* Returns: the first few of @names, escaped, for a message. */
char *cordon_gate_join(const GPtrArray *names);
