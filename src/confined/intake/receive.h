/* The second half of the COLLECT exchange: asking for files, and storing both sides of each. */
#pragma once

#include "intake/sorting.h"

/* Adds each of @wanted (CordonWanted) that differs from the base to @changes, or to @spares. */
gboolean cordon_receive_files(const CordonEvidence *evidence, int stream, const GArray *wanted,
                              CordonChanges *changes, CordonChanges *spares, GError **error);
