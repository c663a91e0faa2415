/* Finding the paths and programs that a text names. */
#pragma once

#include "intake/references-found.h"

CordonTextKind cordon_references_kind(const char *path, const char *text);
gboolean cordon_references_is_script(const char *path);
void cordon_references_read(CordonReferences *references, const CordonOrigin *origin,
                            const char *text);
