/* Putting a change set's commits on branches of the host. */
#pragma once

#include "review/journal.h"
#include "review/repository.h"

/* Copies the set's objects into the repository. No ref leads to them yet. */
gboolean cordon_branch_import(const CordonRepository *repository, const CordonChanges *changes,
                              GError **error);

/*
 * Commits @files (CordonChange) on top of the guest's HEAD, without touching the work tree or the
 * index. Adds to @user_edits the paths where that history holds uncommitted work of the user's.
 * Returns: the commit, which is the parent itself if there was nothing left to add.
 */
char *cordon_branch_commit_leftovers(const CordonChanges *changes, const GPtrArray *files,
                                     GPtrArray *user_edits, GError **error);

/*
 * Has @journal put @commit on the branch @name. If that would lose a commit of the user's, or move
 * a branch that is checked out, a number is added to the name. Returns: the name used.
 */
char *cordon_branch_place(const CordonRepository *repository, CordonJournal *journal,
                          const char *name, const char *commit);
