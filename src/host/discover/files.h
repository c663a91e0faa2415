/* Reading git's files, any of which may be a link, a pipe or a device. */
#pragma once

#include <glib.h>

/*
 * Follows links, as the user's git would. Returns: no bytes for all but a regular file; NULL with
 * errno for one that cannot be read.
 */
GBytes *cordon_git_read_file(const char *path);
/* The same for @name in @folder, as a string, which is empty after a failure. */
char *cordon_git_read_text(const char *folder, const char *name);
/* Returns: (nullable): a regular file in @folder, less its last newlines. Follows no link. */
char *cordon_git_read_strictly(const char *folder, const char *name);

/* Returns: the folder that has the config, hooks and objects of @git_dir. */
char *cordon_git_common_dir(const char *git_dir);

/* Makes the empty repository @git_dir, with cordon's own settings. */
gboolean cordon_git_make_empty(const char *git_dir, gboolean sha256, GError **error);
/* Writes the file @name, with the folders above it, in a repository of cordon's own. */
gboolean cordon_git_write_into(const char *git_dir, const char *name, const char *text,
                               GError **error);
