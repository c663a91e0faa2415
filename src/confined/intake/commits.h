/* Looking into the commits of a change set. Paths start at the project, whatever the repository. */
#pragma once

#include "changes/changes.h"
#include "git/repository.h"

/* Returns: the host's repository for @commits, with their packs in sight. */
CordonRepository *cordon_commits_open(const CordonChanges *changes, const CordonCommits *commits,
                                      GError **error);

/* Adds a CordonCandidate for what each new commit changes, and each tip against its base. */
gboolean cordon_commits_add_candidates(const CordonChanges *changes, GPtrArray *candidates,
                                       GError **error);

/* The same for one repository. */
gboolean cordon_commits_gather(const CordonChanges *changes, const CordonCommits *commits,
                               GPtrArray *candidates, GError **error);

/* Fills in the bytes of those @candidates that come from commits; see cordon_candidates_read(). */
gboolean cordon_commits_read_candidates(const CordonChanges *changes, const GPtrArray *candidates,
                                        GError **error);

/* Returns: the new commits, oldest first, as "ID subject" lines. Escape it to show it. */
GBytes *cordon_commits_list(const CordonChanges *changes, GError **error);

/* Returns: the same with their patches, of @path alone unless it is NULL. */
GBytes *cordon_commits_show(const CordonChanges *changes, const char *path, GError **error);
