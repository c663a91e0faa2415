/* What the user's git would run. */
#pragma once

#include "intake/references-found.h"

/* Reads the hooks and settings of the repository in @folder, if there is one. */
gboolean cordon_references_read_git(CordonReferences *references, const char *folder,
                                    GError **error);
