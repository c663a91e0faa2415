/* Merging on the host, with the lines left to cordon-intake. */
#pragma once

#include "changes/merge.h"

/* As cordon_merge(). */
gboolean cordon_review_merge(const CordonContent *base, const CordonContent *host,
                             const CordonContent *guest, CordonMerge *outcome,
                             CordonContent *result, GError **error);
/* The same, but where lines collide the result has those of @host, and no markers. */
gboolean cordon_review_merge_for_host(const CordonContent *base, const CordonContent *host,
                                      const CordonContent *guest, CordonMerge *outcome,
                                      CordonContent *result, GError **error);
