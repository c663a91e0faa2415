/* What the applies that can still be undone have written to a project. */
#pragma once

#include "changes/worktree.h"

typedef struct CordonPast CordonPast;

/* @journals are folders, oldest first. One that cannot be read is passed over. */
CordonPast *cordon_past_load(const char *const *journals);
void cordon_past_free(CordonPast *past);

/* Returns: what was at @path before those applies made it @now, going no further back than @stop.
 */
CordonContent cordon_past_unwind(const CordonPast *past, const char *path, const CordonContent *now,
                                 gboolean (*stop)(const CordonContent *content, gpointer data),
                                 gpointer data);
