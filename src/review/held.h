/* Deciding which changes need the user's approval. */
#pragma once

#include "review/changes.h"

/* Sets `held` and `note` on each file, judged against the project as it would be afterwards. */
gboolean cordon_held_judge(CordonChanges *changes, GError **error);

#define CORDON_MODE_SUBMODULE 0160000

/* A change to be judged, from the files of a set or from one of its commits. */
typedef struct {
    char *path;
    guint32 mode[2];
    GBytes *bytes[2]; /* only where cordon_candidate_needs_bytes() says so */
} CordonCandidate;

gboolean cordon_candidate_needs_bytes(const CordonCandidate *candidate, CordonSide side);
void cordon_candidate_free(CordonCandidate *candidate);
