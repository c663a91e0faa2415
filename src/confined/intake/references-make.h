/* Following a call of make. */
#pragma once

#include "intake/references-found.h"

typedef void (*CordonReadCommand)(CordonReferences *references, const CordonOrigin *origin,
                                  const char *text);

/* Follows `make ARGS`, and gives each command that it runs to @read. */
void cordon_references_read_make(CordonReferences *references, const CordonOrigin *origin,
                                 const char *const *args, CordonReadCommand read);
