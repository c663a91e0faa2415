/* The files that hooks, tasks and the like name, and which therefore run when those do. */
#pragma once

#include "review/survey.h"

typedef struct CordonReferences CordonReferences;

CordonReferences *cordon_references_find(const CordonSurvey *survey, GError **error);
void cordon_references_free(CordonReferences *references);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonReferences, cordon_references_free)

/*
 * Returns: (nullable): the file that names the folded @path, given that it has, or had, @mode.
 * A source file that is merely mentioned, as an argument of a compiler say, is not counted.
 */
const char *cordon_references_lookup(const CordonReferences *references, const char *path,
                                     guint32 mode);
/* Whether one of them has a package manager run the script called @name. */
gboolean cordon_references_run_script(const CordonReferences *references, const char *name);
