/*
 * No option keeps git from reading the file "config" in a repository's common folder, but
 * GIT_COMMON_DIR says which folder that is. So git is given another: links to the repository's
 * data, no hooks, and a config that states only the format.
 *
 * Git resolves a link before it locks a file, so it takes the same locks as the user's git.
 */
#pragma once

#include <glib.h>

/* Returns: that folder for @git_dir, made if need be. */
char *cordon_git_links(const char *git_dir, GError **error);
