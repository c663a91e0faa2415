/* How git is installed on this system. */
#pragma once

#include <glib.h>

/* Whether the git at @path is known to be no wrapper, and to need only the system's libraries. */
gboolean cordon_git_is_plain(const char *path);

void cordon_git_add_libraries(GStrvBuilder *files, const char *program);
