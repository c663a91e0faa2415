#pragma once

#include "changes/changes.h"

/* Has git pair the deletions of a new set with the additions that are like them. */
gboolean cordon_renames_find(CordonChanges *changes, GError **error);
