/*
 * A journal is a folder with everything needed to go back: both versions of each file, the old
 * branch tips, the change set's manifest, and what the workspace's base said. Its place under
 * STATE says how far things got, and only a rename ever changes that:
 *
 *   undo/KEY.draft   being written or deleted; the project is not being touched
 *   journal/KEY      the project may be half changed; whoever finds this rolls it back
 *   undo/KEY         the last apply to that project, complete
 *
 * So undo is a check for later edits, a rename back into journal/, and the rollback that would
 * follow a crash. Each part of a rollback may be repeated.
 */
#pragma once

#include "project/base.h"
#include "review/journal.h"

#define JOURNAL_VERSION 1

typedef struct {
    char *draft, *active, *done;
    int lock;
} Place;

/* Locks @project's place, and rolls back what a crash left there. */
gboolean cordon_journal_enter(Place *place, const char *project, GError **error);
void cordon_journal_leave(Place *place);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Place, cordon_journal_leave)

gboolean cordon_journal_roll_back(const Place *place, GError **error);
gboolean cordon_journal_move(const char *from, const char *to, GError **error);
gboolean cordon_journal_move_branches(const json_t *facts, gboolean forward, GError **error);
/* Sets *@base to NULL if the workspace has no machine, and so no base, any more. */
gboolean cordon_journal_open_base(const char *name, CordonBase **base, GError **error);
gboolean cordon_journal_holds_set(const char *folder, const char *id);
