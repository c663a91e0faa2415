/* Asking git about a project. Private to this module. */
#pragma once

#include "base/process.h"
#include "git/project.h"

/* Returns: (transfer full): git's output. @input may be NULL. Any status but 0 and 1 fails. */
GString *cordon_host_git_ask(const CordonProject *project, const char *const *args,
                             const GString *input, GError **error);
/* The same where only status 0 will do, and the output goes to @output (-1: nowhere). */
gboolean cordon_host_git_run(const CordonProject *project, const char *const *args,
                             const GString *input, int output, GError **error);

/* The same with input from a descriptor. */
gboolean cordon_host_git_filter(const CordonProject *project, const char *const *args, int input,
                                int output, GError **error);

/* Returns: (nullable): the next field of @text up to @end, cut in place. Advances @offset. */
char *cordon_host_git_field(GString *text, gsize *offset, char end);

/* cordon_project_ignored() for @paths that are known to lead through no link. */
GHashTable *cordon_host_git_ignored(const CordonProject *project, const GPtrArray *paths,
                                    GError **error);

/*
 * Makes a shadow at @git_dir: a repository of cordon's own over the work tree @root, which
 * borrows the objects of @source (nullable) and nothing else. Commands that write, or that would
 * run a filter or fetch a missing object, are run there: it has no hooks, filters or remotes.
 */
CordonProject *cordon_host_git_shadow(const char *git_dir, const char *root,
                                      const CordonProject *source, gboolean sha256, GError **error);

/* Returns: (nullable): the text of a small regular file in @folder, stripped. Follows no link. */
char *cordon_host_git_read(const char *folder, const char *name);
