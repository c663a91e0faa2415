/* Deciding which changes need the user's approval. */
#pragma once

#include "changes/base.h"
#include "intake/candidate.h"

/* Sets `held` and `note` on each file, judged against the project as it would be afterwards. */
gboolean cordon_held_judge(CordonChanges *changes, GError **error);
/* The same, knowing from @base (nullable) what the guest was not given. */
gboolean cordon_held_judge_given(CordonChanges *changes, const CordonBase *base, GError **error);
