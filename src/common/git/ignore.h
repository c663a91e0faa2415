/* Which paths the host's git ignores. */
#pragma once

#include "git/project.h"

/*
 * Returns: the set of those @paths (char *, relative; they need not exist) that the host's ignore
 * rules match, tracked or not. Its keys are borrowed from @paths.
 */
GHashTable *cordon_project_ignored(const CordonProject *project, const GPtrArray *paths,
                                   GError **error);
/* The same for @paths that are known to lead through no link. */
GHashTable *cordon_project_ignored_directly(const CordonProject *project, const GPtrArray *paths,
                                            GError **error);
