/* The checks on a change set, and on the verdicts on one, that cordon-intake hands back. */
#pragma once

#include "changes/changes.h"

/*
 * Returns: the new set that @manifest describes. Whatever that says, it belongs to workspace @name
 * and to @project, and can move no ref but that workspace's own.
 */
CordonChanges *cordon_set_read(const json_t *manifest, const char *folder, const char *name,
                               const char *project, GError **error);

/* Takes the holds, notes, renames and counts of lines from @manifest, which must be that of
 * @changes. */
gboolean cordon_set_take_verdicts(CordonChanges *changes, const json_t *manifest, GError **error);

typedef struct {
    const char *start;
    gsize size;
} CordonPart;

/* Returns: the CordonPart of the "diff" job's @output for each file by number, then each rename. */
GArray *cordon_set_split_patch(const CordonChanges *changes, GBytes *output, GError **error);

/* A hunk of several edits is followed by a hunk for each of them. */
typedef struct {
    CordonPart text;
    guint first, count; /* among the file's edits */
} CordonHunk;

/* Returns: each CordonHunk in the "split" job's @output. Sets how many @edits they have. */
GArray *cordon_set_read_hunks(GBytes *output, guint *edits, GError **error);

/* Returns: the @count refs in the "place-tips" job's @output, each of which could be cordon's. */
GStrv cordon_set_read_places(GBytes *output, guint count, GError **error);

/* Returns: the paths in @output, each of which ends with a NUL there and could be a change's. */
GPtrArray *cordon_set_read_paths(GBytes *output, GError **error);
