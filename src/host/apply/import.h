/* Putting a change set's objects into the host's repositories. No ref leads to them yet. */
#pragma once

#include "changes/changes.h"
#include "git/repository.h"
#include "review/set-job.h"

/* Takes the packs that @job has left, as intake/branch.h says. */
gboolean cordon_import_packs(const CordonRepository *repository, const CordonSetJob *job,
                             GError **error);

gboolean cordon_import_commits(const CordonRepository *repository, const CordonChanges *changes,
                               const CordonCommits *commits, GError **error);

/*
 * Commits @files (CordonChange) on top of the guest's HEAD, without touching the work tree or the
 * index. Adds to @user_edits the paths where that history holds uncommitted work of the user's.
 * Returns: the commit, which is the parent itself if there was nothing left to add.
 */
char *cordon_import_leftovers(const CordonRepository *repository, const CordonChanges *changes,
                              const GPtrArray *files, GPtrArray *user_edits, GError **error);

/* Returns: the set of those CordonChange that only the user's git can commit, through a filter. */
GHashTable *cordon_import_find_filtered(const CordonChanges *changes, GError **error);
