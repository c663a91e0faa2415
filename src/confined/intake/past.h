/* What the applies that can still be undone have written to a project. */
#pragma once

#include "changes/worktree.h"

typedef struct CordonPast CordonPast;

/* @journals are folders, oldest first. One that cannot be read is passed over. */
CordonPast *cordon_past_load(const char *const *journals);
void cordon_past_free(CordonPast *past);

typedef gboolean (*CordonPastStop)(const CordonContent *content, gpointer data);

/* A file that an apply deleted. It belongs to the CordonPast. */
typedef struct {
    const char *path;
    guint apply, step;
} CordonDeleted;

/*
 * Returns: what was at @path before those applies made it @now, going no further back than @stop.
 * Adds to @sources each CordonDeleted that may have been moved there on the way.
 */
CordonContent cordon_past_unwind(CordonPast *past, const char *path, const CordonContent *now,
                                 CordonPastStop stop, gpointer data, GPtrArray *sources);
/* The same for what @deleted had when it went. */
CordonContent cordon_past_unwind_deleted(CordonPast *past, const CordonDeleted *deleted,
                                         CordonPastStop stop, gpointer data, GPtrArray *sources);
