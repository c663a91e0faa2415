/* Withholding from a workspace that is already running: what sync and cp need. */
#pragma once

#include "project/base.h"
#include "project/inventory.h"

/* Names each secret or hidden path of @inventory that @base does not yet know as withheld. */
void cordon_later_announce(const CordonInventory *inventory, const CordonBase *base);

/*
 * Lists @folder (taken) under @hide, without copies of what @policy hides in the project at @root
 * (nullable).
 */
CordonInventory *cordon_later_list(CordonProject *folder, CordonGlobs *hide, const char *root,
                                   const CordonPolicy *policy, GError **error);
