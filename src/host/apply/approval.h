/* Which of a set's held files, and so which of its tips, the user has said yes to. */
#pragma once

#include "apply/apply.h"

gboolean cordon_approval_covers(const CordonApplyOptions *options, const char *path);

/*
 * Returns: the set of CordonTip that must stay pending. Adds to @lacking the held paths that they
 * wait for.
 */
GHashTable *cordon_approval_find_waiting(const CordonChanges *changes,
                                         const CordonApplyOptions *options, GPtrArray *lacking,
                                         GError **error);
