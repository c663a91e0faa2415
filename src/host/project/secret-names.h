/* Files that are credentials by their name alone. */
#pragma once

#include "base/globs.h"

/* The patterns of data/withheld.txt. */
CordonGlobs *cordon_secret_names_load(GError **error);
/* Whether they match @path, a folder above it, or the file that it is a backup of. */
gboolean cordon_secret_names_match(const CordonGlobs *names, const char *path, gboolean folder);
