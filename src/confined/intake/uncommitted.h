/* Holding the changes that would throw away work which the user has not committed. */
#pragma once

#include "changes/changes.h"

/* Holds those files that are not held already. @journals are as for cordon_past_load(). */
gboolean cordon_uncommitted_hold(CordonChanges *changes, const char *const *journals,
                                 gboolean is_live, GError **error);

/* Takes those verdicts back, to be passed afresh: the user may have committed since. */
void cordon_uncommitted_release(CordonChanges *changes);
