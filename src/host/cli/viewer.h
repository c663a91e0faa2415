/* The user's own pager and diff tool. Only their own settings and environment name one. */
#pragma once

#include <glib.h>

/*
 * Shows @text on the terminal @fd through a pager. One that @fits there goes only to a pager that
 * was chosen for git, which may be there to restyle it. Returns: FALSE if it is yet to be shown.
 */
gboolean cordon_viewer_page(int fd, const GString *text, gboolean fits);

/* Returns: the command for the diff tool @name, or with NULL for the user's usual one. */
char *cordon_viewer_find_tool(const char *name, GError **error);
/* Runs such a @command. Neither file's name may hold anything of meaning to a shell. */
gboolean cordon_viewer_compare(const char *command, const char *old, const char *new,
                               GError **error);
