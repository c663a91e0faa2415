/*
 * A journal is a folder with everything needed to go back: both versions of each file, the old
 * tips, what the workspace's base said, and hard links to the change set and to its workspace's
 * facts. Its place under STATE says how far things got, and only a rename ever changes that:
 *
 *   undo/KEY.draft       being written or deleted; the project is not being touched
 *   journal/KEY          the project may be half changed; whoever finds this rolls it back
 *   undo/KEY             the last apply to that project, complete
 *   undo/KEY.earlier/N   those before it
 *
 * So undo is a check for later edits, a rename back into journal/, and the rollback that would
 * follow a crash. Each part of a rollback may be repeated.
 */
#pragma once

#include "apply/journal.h"
#include "changes/base.h"

#define JOURNAL_VERSION 2
#define JOURNAL_SET "set"

typedef struct {
    char *key, *draft, *active, *done;
    int lock;
} Place;

/* journal-place.c */
char *cordon_journal_key(const char *project);
gboolean cordon_journal_lock(Place *place, const char *key, GError **error);
void cordon_journal_leave(Place *place);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Place, cordon_journal_leave)
/* Returns: the folders of the complete journals, oldest first. */
GPtrArray *cordon_journal_list(const char *key, GError **error);
/* Makes the active journal the last complete one, and forgets the oldest if there are too many. */
gboolean cordon_journal_file_away(const Place *place, GError **error);
gboolean cordon_journal_delete(const Place *place, const char *folder, GError **error);
json_t *cordon_journal_load(const char *folder, GError **error);
char *cordon_journal_project(const json_t *facts);

/* journal-refs.c */
gboolean cordon_journal_move_refs(const json_t *facts, gboolean forward, GError **error);
/* Fails with a conflict if going back would lose what the user has done with one of them. */
gboolean cordon_journal_check_refs(const json_t *facts, GError **error);

/* journal-undo.c */
/* Locks @project's place, and rolls back what a crash left there. */
gboolean cordon_journal_enter(Place *place, const char *project, GError **error);
/* Sets @pending_in (nullable) to the workspace that has the changes again, if one does. */
gboolean cordon_journal_roll_back(const Place *place, char **pending_in, GError **error);
/* Sets *@base to NULL if the workspace has no machine, and so no base, any more. */
gboolean cordon_journal_open_base(const char *name, CordonBase **base, GError **error);
gboolean cordon_journal_holds_set(const char *folder, const char *id);
