/* The files that hooks, tasks, install scripts and the like name, and which run when those do. */
#pragma once

#include "intake/references-found.h"

CordonReferences *cordon_references_find(const CordonSurvey *survey, GError **error);
void cordon_references_free(CordonReferences *references);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonReferences, cordon_references_free)

/*
 * Returns: (nullable): the file that names the folded @path, given that it has, or had, @mode.
 * A source file that is merely mentioned, as an argument of a compiler say, is not counted.
 */
const char *cordon_references_lookup(const CordonReferences *references, const char *path,
                                     guint32 mode);
/* Whether there was too much to read, and @path is the kind of file that the rest might name. */
gboolean cordon_references_unsure(const CordonReferences *references, const char *path,
                                  guint32 mode);
