/* Standing approvals: the holds that `approve:` in the user's config.yaml lifts. */
#pragma once

#include "changes/changes.h"

/* Lifts them from a set that has just been judged, and lists them in changes->approved. */
void cordon_standing_lift(CordonChanges *changes);

/*
 * Tells the user which of those an apply has used, and adds them to @used. It wrote the paths in
 * @applied, and @with_commits some of the commits.
 */
void cordon_standing_tell(const CordonChanges *changes, const GPtrArray *applied,
                          gboolean with_commits, GPtrArray *used);
