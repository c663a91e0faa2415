/*
 * Making the packs that an apply adds to a repository of the host's. Each job leaves them, with
 * their indexes, in objects/pack beneath its folder.
 */
#pragma once

#include "changes/changes.h"
#include "git/repository.h"
#include "intake/task.h"

/* Returns: the repository at @home, which puts new objects in the job's folder. */
CordonRepository *cordon_branch_open(const CordonTask *task, const CordonChanges *changes,
                                     const char *home, GError **error);
gboolean cordon_branch_import(const CordonRepository *repository, const CordonChanges *changes,
                              const CordonCommits *commits, GError **error);
/* Packs the objects that git has made in @scratch, the job's folder. */
gboolean cordon_branch_pack_loose(const CordonRepository *repository, const char *scratch,
                                  GError **error);

/* {"number"} of one of the set's repositories. Checks its packs against the host's as it is now. */
gboolean cordon_task_import(CordonTask *task, GError **error);

/*
 * {"files"}: paths. Commits them on top of the guest's HEAD, and gives {"commit"}, which is the
 * parent itself if there was nothing left to add. Writes the paths where that history holds
 * uncommitted work of the user's, each with a NUL.
 */
gboolean cordon_task_commit_leftovers(CordonTask *task, GError **error);

/* Writes a byte for each file: whether `git add` would put it through a filter other than LFS. */
gboolean cordon_task_find_filtered(CordonTask *task, GError **error);
