/* Carrying the user's staged work across a merge. */
#pragma once

#include "changes/changes.h"
#include "git/repository.h"
#include "wire/codec.h"

typedef struct {
    const CordonRepository *repository;
    const CordonChanges *changes;
    const char *guest, *start; /* commits; the second may be NULL */
    /* Listings, as in git/index.h. The last has only the paths that conflict. */
    GHashTable *index, *head, *merged, *stages;
} CordonStaging;

/* Adds to a landing's @output the index's new entries, and the paths where there can be none. */
gboolean cordon_staged_carry(const CordonStaging *staging, CordonBuffer *output, GError **error);
