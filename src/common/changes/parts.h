/*
 * Applying only some of a file's changes. A part is what the file then holds. It stands in for the
 * new side while it is judged and applied, and is the old side of what stays pending afterwards.
 */
#pragma once

#include "changes/changes.h"

/* Whether @change is an edit of a text that can be taken in parts. */
gboolean cordon_part_is_possible(const CordonChange *change);

/* Makes @bytes the new side. The lines @added and @removed are those that it leaves. */
gboolean cordon_part_take(const CordonChanges *changes, CordonChange *change, GBytes *bytes,
                          guint added, guint removed, GError **error);
/* Puts the whole back, if a part stands in for it. */
void cordon_part_drop(CordonChange *change);
/* Does so for every file, and makes the rest pending where the part was applied. */
void cordon_parts_settle(CordonChanges *changes);
