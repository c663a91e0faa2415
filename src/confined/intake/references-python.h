/* What Python loads without being given a path. */
#pragma once

#include "intake/references-found.h"

void cordon_references_read_imports(CordonReferences *references, const CordonOrigin *origin,
                                    const char *text);
/* Adds the files that importing @module, such as "a.b", runs. */
void cordon_references_try_python(CordonReferences *references, const CordonOrigin *origin,
                                  const char *module);
/* Notes that Python starts with the origin's folder, or one above, first on its search path. */
void cordon_references_add_search_path(CordonReferences *references, const CordonOrigin *origin);

/* Returns: (nullable): the file that starts a Python which would find a new module at @path first.
 */
const char *cordon_references_lookup_new(const CordonReferences *references, const char *path,
                                         guint32 mode);
