/* Looking into the commits of a change set. Paths start at the project, whatever the repository. */
#pragma once

#include "changes/changes.h"

/* Returns: the new commits, oldest first, as "ID subject" lines. Escape them to show them. */
GStrv cordon_review_list_commits(const CordonChanges *changes, GError **error);
/* Returns: the same with their patches, of @path alone unless it is NULL. */
GBytes *cordon_review_show_commits(const CordonChanges *changes, const char *path, GError **error);
/* Returns: the sorted paths that they change. */
GPtrArray *cordon_review_commit_paths(const CordonChanges *changes, GError **error);
/* Those of them that are not in the set, or that the guest's HEAD has in a third version. */
GPtrArray *cordon_review_unshown_paths(const CordonChanges *changes, GError **error);

/* Returns: for each tip in turn, the ref that an apply gave it, or would now. Only to be shown. */
GStrv cordon_review_place_tips(const CordonChanges *changes, GError **error);

/* Returns: the set of CordonTip that change one of @paths (char *), or move a submodule. */
GHashTable *cordon_review_tips_touching(const CordonChanges *changes, const GPtrArray *paths,
                                        GError **error);

/* Asks the repository at @home, which must have both. If that cannot be told, it is not so. */
gboolean cordon_review_is_ancestor(const CordonChanges *changes, const char *home,
                                   const char *ancestor, const char *commit);

/*
 * Returns: the set as `diff --json` prints it. Its `log` and `paths_in_commits` are null if the
 * commits cannot be read, as when the project's repository is gone.
 */
json_t *cordon_review_describe(const CordonChanges *changes);
