/* Going back: after a crash, a failed apply, or `cordon undo`. */
#pragma once

#include "apply/place.h"
#include "changes/base.h"
#include "changes/writes.h"

/*
 * Takes back the last apply to @project that is not taken back yet. Returns: the workspace that it
 * was from. Sets @pending_in (nullable) to the one whose pending changes it is again, or to NULL.
 */
char *cordon_undo(const char *project, char **pending_in, GError **error);

/* Rolls back whatever a crash left half applied. Cheap: every command starts with it. */
gboolean cordon_apply_recover(GError **error);

/* Locks @project's place, and rolls back what a crash left there. */
gboolean cordon_journal_enter(Place *place, const char *project, GError **error);
/* Fails if what the journal in @folder wrote to @project has been changed since. */
gboolean cordon_journal_check_undo(const char *folder, const char *project, GError **error);
/* Sets @pending_in (nullable) to the workspace that has the changes again, if one does. */
gboolean cordon_journal_roll_back(const Place *place, char **pending_in, GError **error);
/* Sets *@base to NULL if the workspace has no machine, and so no base, any more. */
gboolean cordon_journal_open_base(const char *name, CordonBase **base, GError **error);
gboolean cordon_journal_holds_set(const char *folder, const char *id);
/* Returns: what tells one version of a path in the base from another. A @mode of 0 needs no @bytes.
 */
json_t *cordon_journal_fingerprint(guint32 mode, GBytes *bytes);
/* Adds to @facts what a rollback is to put in the base at @path. */
gboolean cordon_journal_note_base(json_t *facts, const CordonWrites *steps, const char *path,
                                  const CordonContent *content, GError **error);
