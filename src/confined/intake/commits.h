/* Looking into the commits of a change set. Paths start at the project, whatever the repository. */
#pragma once

#include "changes/changes.h"
#include "git/repository.h"
#include "intake/candidate.h"

/* Returns: the host's repository for @commits, with their packs in sight. */
CordonRepository *cordon_commits_open(const CordonChanges *changes, const CordonCommits *commits,
                                      GError **error);

/* Adds a CordonCandidate for what each new commit changes, and each tip against its base. */
gboolean cordon_commits_add_candidates(const CordonChanges *changes, GPtrArray *candidates,
                                       GError **error);

/* The same for one repository. */
gboolean cordon_commits_gather(const CordonChanges *changes, const CordonCommits *commits,
                               GPtrArray *candidates, GError **error);

/* Returns: a line in git's @format for each new commit, oldest first. */
GBytes *cordon_commits_list_new(const CordonRepository *repository, const CordonCommits *commits,
                                const char *format, GError **error);
/* Returns: input for `diff-tree --stdin` that names every new commit. */
GString *cordon_commits_name_each(const CordonRepository *repository, const CordonCommits *commits,
                                  GError **error);
/* Adds to such input the comparison of @tip with its base. */
void cordon_commits_append_tip(GString *input, const CordonTip *tip);
/* Returns: cordon_merges_name_sides() of every new merge. */
GString *cordon_commits_name_sides(const CordonRepository *repository, const CordonCommits *commits,
                                   GError **error);

/* Returns: for each of @ids, the commit that it is or tags; or words that are no id. */
GStrv cordon_commits_peel(const CordonRepository *repository, const GPtrArray *ids, GError **error);
