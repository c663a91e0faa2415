/* Withholding from a workspace that is already running: what sync and cp need. */
#pragma once

#include "changes/base.h"
#include "project/inventory.h"

/* Names each secret or hidden path of @inventory that @base does not yet know as withheld. */
void cordon_later_announce(const CordonInventory *inventory, const CordonBase *base);

/* Returns: a workspace's @policy with today's `hide` added, and checked as a new run would. */
CordonPolicy *cordon_later_policy(const CordonPolicy *policy, GError **error);

/* Lists @folder for a workspace that was made under @policy from the project at @root (nullable).
 */
CordonInventory *cordon_later_list(const char *folder, const char *root, const CordonPolicy *policy,
                                   GError **error);
