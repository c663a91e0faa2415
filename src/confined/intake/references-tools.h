/* Following a tool to its configuration. */
#pragma once

#include "intake/references-found.h"

/* Adds the configuration that @program finds by itself and runs. */
void cordon_references_read_tool(CordonReferences *references, const CordonOrigin *origin,
                                 const char *program);
