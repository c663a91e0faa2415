/* Where a repository's git hooks are, and which files they are made of. */
#pragma once

#include "git/project.h"
#include "project/inventory.h"

/* Returns: the folder in which the user's git looks for the hooks of @project, behind any link. */
char *cordon_hooks_folder(const CordonProject *project, GError **error);
/* Returns: (transfer none) (nullable): the absolute @path from the work tree's root, if it is in
 * it. */
const char *cordon_hooks_path_in_tree(const CordonProject *project, const char *path);

/* Whether git runs a program of this name. */
gboolean cordon_hooks_is_name(const char *name);
/* Whether @script is one that Git LFS installs. The guest has no LFS, so it could only fail. */
gboolean cordon_hooks_is_for_lfs(GBytes *script);

/* Whether @entry must go in, even if it is ignored, for the hooks in the folder @hooks to run. */
gboolean cordon_hooks_need(const char *hooks, const CordonEntry *entry);
