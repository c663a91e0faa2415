/* What becomes of a path that the host and the guest may both have changed. */
#pragma once

#include "changes/worktree.h"

#define CORDON_MERGE_SIZE_MAX ((gsize)64 << 20)
#define CORDON_MERGED_SIZE_MAX (CORDON_MERGE_SIZE_MAX * 8)

typedef enum {
    CORDON_MERGE_CLEAN,
    CORDON_MERGE_MARKED,     /* the result holds conflict markers */
    CORDON_MERGE_IMPOSSIBLE, /* binary, too large, or not a file on both sides: there is none */
} CordonMerge;

/* Merges three different texts. That means reading them, which only cordon-intake may do. */
typedef gboolean (*CordonMergeLines)(GBytes *base, GBytes *host, GBytes *guest,
                                     CordonMerge *outcome, GBytes **result, GError **error);

/* The one decision, for apply, sync, --continue and the hold rules. A conflict is no error. */
gboolean cordon_merge(const CordonContent *base, const CordonContent *host,
                      const CordonContent *guest, CordonMergeLines merge_lines,
                      CordonMerge *outcome, CordonContent *result, GError **error);
