/* Dropping a workspace, or its work. Getting the user's consent is up to the caller. */
#pragma once

#include "store/workspace.h"

/* The most that would go with a workspace. */
typedef enum {
    CORDON_LOSS_SPARES, /* ignored files that were left behind, if there are any */
    CORDON_LOSS_PATCHES,
    CORDON_LOSS_CHANGES,
    CORDON_LOSS_UNKNOWN, /* its disk has not been looked at */
} CordonLoss;

/* May collect from the workspace. */
CordonLoss cordon_removal_assess(CordonWorkspace *workspace);
/* Ends its machine, and deletes all of it. */
gboolean cordon_removal_remove(const CordonWorkspace *workspace, CordonVerdict verdict,
                               GError **error);

/* Fails unless it is a run that has ended, and has work to discard. */
gboolean cordon_removal_check_discard(const CordonWorkspace *workspace, GError **error);
/* Deletes the disk and the changes of such a run. Its record stays. */
gboolean cordon_removal_discard(const CordonWorkspace *workspace, GError **error);
/* The same for the changes alone. */
gboolean cordon_removal_discard_changes(const CordonWorkspace *workspace, GError **error);
