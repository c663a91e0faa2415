/* Carrying out a list of writes: the only code that changes the files of a project. */
#pragma once

#include "changes/writes.h"

/* Going forward, a path that someone else has changed is an error; going back, it is left alone. */
gboolean cordon_writes_play(const CordonWrites *steps, int root, CordonSide toward, GError **error);

/* Returns: the paths (views) where going back would have to destroy a later edit. */
GPtrArray *cordon_writes_find_edited(const CordonWrites *steps, int root, GError **error);
