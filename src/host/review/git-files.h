/* The files that the user's git needs in order to run, wherever and however it was installed. */
#pragma once

#include <glib.h>

/*
 * Returns: (transfer none): git's own program, behind any wrapper that the PATH has in its place,
 * and then the libraries that it loads. A git of the system's needs no list, and has none.
 */
const char *const *cordon_git_files(GError **error);
