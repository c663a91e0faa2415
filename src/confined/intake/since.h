/* Choosing the commit that a tip's tree is compared with, for the hold rules and for a merge. */
#pragma once

#include "changes/refs.h"
#include "intake/guest-git.h"

/* Moves the `since` of @tip on from where the guest started, to what the user has had since. */
gboolean cordon_since_choose(const CordonRepository *repository, const CordonRefs *refs,
                             const CordonGuestRepository *from, CordonTip *tip, GError **error);

/* Whether the guest has taken that commit off the branch of @tip. */
gboolean cordon_since_is_dropped(const CordonRepository *repository, const CordonTip *tip);
