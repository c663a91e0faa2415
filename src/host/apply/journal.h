/* Makes an apply all or nothing, and keeps what it takes to undo it. */
#pragma once

#include "apply/head.h"
#include "changes/changes.h"
#include "changes/worktree.h"

typedef struct CordonJournal CordonJournal;

/* Locks the project, and rolls back what a crash left. Nothing changes until the commit. */
CordonJournal *cordon_journal_begin(const CordonChanges *changes, GError **error);
void cordon_journal_free(CordonJournal *journal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonJournal, cordon_journal_free)

/* @change is to turn the host's @before into @after, whose mode is as stat() would give it. */
gboolean cordon_journal_add_file(CordonJournal *journal, const CordonChange *change,
                                 const CordonContent *before, const CordonContent *after,
                                 GError **error);
/* The same for a path that is no pending change. */
gboolean cordon_journal_add_write(CordonJournal *journal, const char *path,
                                  const CordonContent *before, const CordonContent *after,
                                  GError **error);
/* Counts the set @paths as made by this apply, so that undo brings back their old spellings. */
void cordon_journal_forget_folders(CordonJournal *journal, GHashTable *paths);
void cordon_journal_add_head(CordonJournal *journal, const CordonHeadMove *move);
/* @home is the repository's folder in the project. @before is NULL for a new ref. */
void cordon_journal_add_ref(CordonJournal *journal, const char *home, const char *ref,
                            const char *before, const char *after);

/* Has it joined to the last journal, if that is of the same @series (nullable). Refs only. */
void cordon_journal_set_series(CordonJournal *journal, const char *series);

/* Carries it all out, and saves @changes, in which the caller has marked what is applied. */
gboolean cordon_journal_commit(CordonJournal *journal, CordonChanges *changes, GError **error);
