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

#include "review/journals.h"

#define CORDON_UNDO_DEPTH 20
#define JOURNAL_SET "set"

typedef struct {
    char *key, *draft, *active, *done;
    int lock;
} Place;

/* Makes the finished journal in @folder the active one, and this host's to roll back. */
gboolean cordon_journal_reopen(const Place *place, const char *folder, GError **error);

gboolean cordon_journal_lock(Place *place, const char *key, GError **error);
void cordon_journal_leave(Place *place);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Place, cordon_journal_leave)
/* Makes the active journal the last complete one, and forgets the oldest if there are too many. */
gboolean cordon_journal_file_away(const Place *place, GError **error);
gboolean cordon_journal_delete(const Place *place, const char *folder, GError **error);
/* Deletes what undo would need, where the workspace itself is gone. */
void cordon_undo_prune(void);
