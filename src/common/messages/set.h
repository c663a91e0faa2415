/* The checks on a change set, and on the verdicts on one, that cordon-intake hands back. */
#pragma once

#include "changes/changes.h"

/*
 * Returns: the new set that @manifest describes. Whatever that says, it belongs to workspace @name
 * and to @project, and can move no ref but that workspace's own.
 */
CordonChanges *cordon_set_read(const json_t *manifest, const char *folder, const char *name,
                               const char *project, GError **error);

/* Takes the holds, notes and counts of lines from @manifest, which must be that of @changes. */
gboolean cordon_set_take_verdicts(CordonChanges *changes, const json_t *manifest, GError **error);
