/* Deciding which changes need the user's approval. */
#pragma once

#include "review/candidate.h"

/* Sets `held` and `note` on each file, judged against the project as it would be afterwards. */
gboolean cordon_held_judge(CordonChanges *changes, GError **error);
