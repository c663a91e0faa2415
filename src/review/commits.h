/* The commits of a change set: bringing them out of the guest, and looking into them. */
#pragma once

#include "review/collect.h"

/* Adds the guest's new commits to @changes. If they fail a check, it adds a warning instead. */
void cordon_commits_fetch(CordonChanges *changes, const CordonCollection *collection);

/* Adds a CordonCandidate for what each new commit changes, and each tip against its base. */
gboolean cordon_commits_add_candidates(const CordonChanges *changes, GPtrArray *candidates,
                                       GError **error);

/* Returns: the new commits, oldest first, as "ID subject" lines. Escape it to show it. */
GBytes *cordon_commits_list(const CordonChanges *changes, GError **error);
/* Returns: the same with their patches, of @path alone unless it is NULL. */
GBytes *cordon_commits_show(const CordonChanges *changes, const char *path, GError **error);
