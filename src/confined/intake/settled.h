/* Narrowing a collection for --live, which is repeated at every edit while the guest works on. */
#pragma once

#include "intake/sorting.h"

/* Has all but the files of @listing wait for a whole collection. */
void cordon_settled_narrow(CordonListing *listing, CordonEvidence *evidence);

/* As cordon_receive_files(), but for spares and for the files that have not changed since. */
gboolean cordon_settled_receive(const CordonEvidence *evidence, int stream, const GArray *wanted,
                                CordonChanges *changes, GError **error);
