/* Deciding which changes need the user's approval. */
#pragma once

#include "changes/base.h"
#include "intake/candidate.h"

/*
 * Sets `held` and `note` on each file, judged against the project as it would be afterwards. @base
 * (nullable) knows what the guest was not given, and @journals what earlier applies wrote.
 * @is_live says that edits flow to the project as they are made.
 */
gboolean cordon_held_judge(CordonChanges *changes, const CordonBase *base,
                           const char *const *journals, gboolean is_live, GError **error);
