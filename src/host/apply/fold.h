/* Making one journal of the many applies of a live run, with the user's own edits left out of it.
 */
#pragma once

#include "apply/place.h"
#include "changes/writes.h"

/* A live journal, loaded or being written. */
typedef struct {
    json_t *facts;
    CordonWrites *steps;
    GHashTable *tangled; /* the paths where some of the guest's edits can no longer be taken back */
} CordonFold;

void cordon_fold_clear(CordonFold *fold);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CordonFold, cordon_fold_clear)

gboolean cordon_fold_load(CordonFold *fold, const char *folder, GError **error);
/* Starts one in @place's draft that is like @model, but has no steps yet. */
gboolean cordon_fold_begin(CordonFold *fold, const Place *place, const CordonFold *model,
                           GError **error);
/*
 * Adds a step from @now, as the user has made it of what step @i of @from wrote, to @after. Its old
 * side is @now without that step's work.
 */
gboolean cordon_fold_carry(CordonFold *fold, const CordonWrites *from, guint i,
                           const CordonContent *now, const CordonContent *after, GError **error);
/* Puts it in the place of the journal in @folder. */
gboolean cordon_fold_commit(CordonFold *fold, const char *folder, GError **error);

/* Makes one of the last journals, for as long as they are live ones of the same machine. */
gboolean cordon_fold_last(const Place *place, GError **error);
