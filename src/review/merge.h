/* Three-way merging of one file's text. */
#pragma once

#include <glib.h>

typedef enum {
    CORDON_MERGE_CLEAN,
    CORDON_MERGE_MARKED,     /* the result holds conflict markers */
    CORDON_MERGE_IMPOSSIBLE, /* binary or too large: there is no result */
} CordonMerge;

/* Merges what @host and @guest each changed in @base. Fails only if git cannot be run. */
gboolean cordon_merge(GBytes *base, GBytes *host, GBytes *guest, CordonMerge *outcome,
                      GBytes **result, GError **error);
