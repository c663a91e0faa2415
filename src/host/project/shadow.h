/* Git, as packing uses it. Private to this module. */
#pragma once

#include "git/project.h"

/*
 * Makes a shadow at @git_dir: a repository of cordon's own over the work tree @root, which
 * borrows the objects of @source and nothing else. Commands that write, or that would run a
 * filter or fetch a missing object, are run there: it has no hooks, filters or remotes.
 */
CordonProject *cordon_shadow_new(const char *git_dir, const char *root, const CordonProject *source,
                                 gboolean sha256, GError **error);
gboolean cordon_is_shadow(const CordonProject *project);

/* Returns: how git is run in @project, be that a shadow or not. */
CordonGit cordon_packing_git(const CordonProject *project);
/* Runs it with @input (nullable). Status 1, by which git says no, is not an error. */
GBytes *cordon_packing_ask(const CordonProject *project, const char *const *args,
                           const GString *input, GError **error);
/* The same where only status 0 will do, and the output goes to @output (-1: nowhere). */
gboolean cordon_packing_run(const CordonProject *project, const char *const *args,
                            const GString *input, int output, GError **error);
