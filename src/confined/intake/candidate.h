/* A change to be judged. The rules are the same for a set's files and for those in its commits. */
#pragma once

#include "changes/changes.h"

#define CORDON_MODE_SUBMODULE 0160000
/* Of a longer file there is one byte more than this, or no byte at all. */
#define CORDON_CANDIDATE_SIZE_MAX ((gsize)4 << 20)

typedef struct {
    char *path; /* relative to the project */
    guint32 mode[2];
    const CordonChange *change; /* NULL for a commit's, which has the next two instead */
    const CordonCommits *commits;
    char *blob[2];

    gboolean read;    /* by cordon_candidates_read() */
    GBytes *bytes[2]; /* the old side only of a package manifest */
    char *held;       /* why, once a rule has said so */
} CordonCandidate;

void cordon_candidate_free(CordonCandidate *candidate);
/* Whether @path is a package manifest, which is judged by what changes in it. */
gboolean cordon_candidate_is_package(const char *path);
gboolean cordon_candidate_needs_bytes(const CordonCandidate *candidate, CordonSide side);
/* Whether that side was too long to be read, or is missing from a partial clone. */
gboolean cordon_candidate_is_cut(const CordonCandidate *candidate, CordonSide side);
/* The first reason stands. */
void cordon_candidate_hold(CordonCandidate *candidate, const char *format, ...) G_GNUC_PRINTF(2, 3);
