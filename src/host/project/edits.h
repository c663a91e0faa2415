/* Telling what the user has put into a committed file from what the project has there. */
#pragma once

#include "project/inventory.h"

/* Whether the file has exactly the bytes that HEAD has at its path. */
gboolean cordon_entry_is_as_committed(const CordonEntry *entry);

/*
 * For a file in which @scanner has @found a secret. Returns: (nullable): one that HEAD's version
 * lacks, or @found if the two cannot be compared.
 */
const char *cordon_edits_find_in_file(CordonScanner *scanner, const CordonEntry *entry,
                                      const char *found);
/* The same for the staged version of a committed path. */
const char *cordon_edits_find_in_staged(CordonScanner *scanner, const CordonProject *shadow,
                                        const CordonStaged *staged, const char *found);
