/* Picking files of a change set by paths that the user typed, which are read as git reads them. */
#pragma once

#include "changes/changes.h"

/*
 * Returns: the set of paths that @typed matches, among the pending files and @others (nullable).
 * Either path of a rename brings the other. Adds to @unmatched each of @typed that matches none.
 */
GHashTable *cordon_select(const CordonChanges *changes, const GPtrArray *others,
                          const char *const *typed, GPtrArray *unmatched, GError **error);
