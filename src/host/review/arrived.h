/* Remembering the guest's HEAD once its commits are on a branch here, for `apply --merge`. */
#pragma once

#include "changes/changes.h"

/*
 * A collection leaves out what is on cordon/NAME already. If @changes has no HEAD for that reason,
 * this gives it that of @earlier (nullable), the set that it replaces, marked as applied.
 */
gboolean cordon_arrived_carry_over(CordonChanges *changes, const CordonChanges *earlier,
                                   GError **error);
