/* Deciding, before any bytes are asked for, what comes back from a guest and what stays behind. */
#pragma once

#include "intake/collection.h"
#include "intake/listing.h"

typedef struct {
    const CordonCollection *collection;
    const CordonListing *listing;
    GHashTable *claimed;   /* paths that the guest's git counts as the project's */
    GHashTable *worktrees; /* folders whose work comes back as commits */
    GHashTable *strays;    /* what those, and the worktrees outside the project, ignore */
} CordonEvidence;

typedef struct {
    const char *path;
    gboolean is_spare;  /* it stays behind, and is only kept for `apply --out` */
    gboolean is_output; /* as in CordonChange */
    gboolean is_forced; /* the same */
    const char *held;   /* (nullable) */
} CordonWanted;

/*
 * Returns: the CordonWanted in path order. Names the rest in @changes, and in @spares the top paths
 * that are not kept whole.
 */
GArray *cordon_sort_listing(const CordonEvidence *evidence, CordonChanges *changes,
                            CordonChanges *spares, GError **error);
