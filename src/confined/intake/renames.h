#pragma once

#include "changes/changes.h"

/* Pairs the deletions of a new set with the additions that are like them. Lay it out first. */
gboolean cordon_renames_find(CordonChanges *changes, const char *scratch, GError **error);
