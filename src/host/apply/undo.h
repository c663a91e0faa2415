/* Going back: after a crash, a failed apply, or `cordon undo`. */
#pragma once

#include "apply/place.h"
#include "changes/base.h"
#include "changes/writes.h"

typedef struct {
    char *name;        /* of the workspace that the apply was from */
    char *pending_in;  /* (nullable) the one whose pending changes it is again */
    GHashTable *paths; /* (nullable) the set of those that were put back */
} CordonUndone;

void cordon_undone_clear(CordonUndone *undone);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CordonUndone, cordon_undone_clear)

/* Takes back the last apply to @project that is not taken back yet. Adds to what @undone has. */
gboolean cordon_undo(const char *project, CordonUndone *undone, GError **error);
/* Notes that the changes are pending in the workspace @name (nullable), which it takes. */
void cordon_undone_note_pending(CordonUndone *undone, char *name);

/* Rolls back whatever a crash left half applied. Cheap: every command starts with it. */
gboolean cordon_apply_recover(GError **error);

/* Locks @project's place, and rolls back what a crash left there. */
gboolean cordon_journal_enter(Place *place, const char *project, GError **error);
/* Fails if what the journal in @folder wrote to @project has been changed since. */
gboolean cordon_journal_check_undo(const char *folder, const char *project, GError **error);
/* Adds to @undone (nullable) what went back, and where it is pending. */
gboolean cordon_journal_roll_back(const Place *place, CordonUndone *undone, GError **error);
/* Sets *@base to NULL if the workspace has no machine, and so no base, any more. */
gboolean cordon_journal_open_base(const char *name, CordonBase **base, GError **error);
gboolean cordon_journal_holds_set(const char *folder, const char *id);
/* Returns: what tells one version of a path in the base from another. A @mode of 0 needs no @bytes.
 */
json_t *cordon_journal_fingerprint(guint32 mode, GBytes *bytes);
/* Adds to @facts what a rollback is to put in the base at @path. */
gboolean cordon_journal_note_base(json_t *facts, const CordonWrites *steps, const char *path,
                                  const CordonContent *content, GError **error);
