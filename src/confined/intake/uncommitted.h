/* Holding the changes that would throw away work which the user has not committed. */
#pragma once

#include "changes/changes.h"

/* Holds those files that are not held already. */
gboolean cordon_uncommitted_hold(CordonChanges *changes, GError **error);

/* Takes those verdicts back, to be passed afresh: the user may have committed since. */
void cordon_uncommitted_release(CordonChanges *changes);
