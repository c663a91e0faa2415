/* Withholding from a workspace that is already running: what sync and cp need. */
#pragma once

#include "changes/base.h"
#include "project/inventory.h"

/* Whether @path is named like a credential, and the workspace was never given a file there. */
gboolean cordon_later_is_new_credential(const CordonInventory *inventory, const CordonBase *base,
                                        const char *path);
/* Whether @bytes, as a version of @path, have a secret that the workspace was not given there. */
gboolean cordon_later_has_new_secret(const CordonInventory *inventory, const CordonBase *base,
                                     const char *path, GBytes *bytes);
/*
 * Withholds the secrets that were committed after the start, which a new run would take for part of
 * the project. Returns: whether there are any.
 */
gboolean cordon_later_screen(CordonInventory *inventory, const CordonBase *base);

/* Names each secret or hidden path of @inventory that @base does not yet know as withheld. */
void cordon_later_announce(const CordonInventory *inventory, const CordonBase *base);

/* Returns: a workspace's @policy with today's `hide` added, and checked as a new run would. */
CordonPolicy *cordon_later_policy(const CordonPolicy *policy, GError **error);

/* Lists @folder for a workspace that was made under @policy from the project at @root (nullable).
 */
CordonInventory *cordon_later_list(const char *folder, const char *root, const CordonPolicy *policy,
                                   GError **error);
