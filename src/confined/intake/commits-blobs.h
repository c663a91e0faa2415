/* Reading files out of the commits of a change set. */
#pragma once

#include "intake/candidate.h"

/* Fills in the bytes of those @candidates that come from commits; see cordon_candidates_read(). */
gboolean cordon_commits_read_candidates(const CordonChanges *changes, const GPtrArray *candidates,
                                        GError **error);

char *cordon_blob_id(GBytes *bytes, GChecksumType hash);
/* Whether a blob of @bytes would have the id @id. */
gboolean cordon_blob_has_id(GBytes *bytes, const char *id);
