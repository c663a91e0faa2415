/* All that a change set would change, in its files and in its commits. */
#pragma once

#include "intake/candidate.h"

/* Returns: a candidate for each file, in the same order, followed by those of the commits. */
GPtrArray *cordon_candidates_list(const CordonChanges *changes, GError **error);

/* Fills in the bytes of those @candidates that lack them. */
gboolean cordon_candidates_read(const CordonChanges *changes, const GPtrArray *candidates,
                                GError **error);
