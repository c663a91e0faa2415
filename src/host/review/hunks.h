/* One file's change in hunks, which cordon-intake takes apart and puts together. */
#pragma once

#include "messages/set.h"

typedef struct {
    GBytes *text;
    GArray *list; /* CordonHunk */
    char *taken;  /* for each edit, 'n' until the caller makes it 'y' */
} CordonHunks;

CordonHunks *cordon_hunks_split(const CordonChanges *changes, const CordonChange *change,
                                GError **error);
void cordon_hunks_free(CordonHunks *hunks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonHunks, cordon_hunks_free)

/* Makes the taken edits the part of @change that is to be applied; see changes/parts.h. */
gboolean cordon_hunks_join(const CordonHunks *hunks, const CordonChanges *changes,
                           CordonChange *change, GError **error);

/* Returns: a copy of @changes, judged with its parts as content that no verdict is known for. */
CordonChanges *cordon_hunks_judge(const CordonChanges *changes, GError **error);
