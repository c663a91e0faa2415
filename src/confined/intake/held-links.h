/* Links to files that the guest was not given. Whatever serves or packs a link reads its target. */
#pragma once

#include "changes/base.h"
#include "intake/survey.h"

/* Holds such links among @candidates. Only @base (nullable) knows what was withheld. */
gboolean cordon_held_judge_links(const CordonSurvey *survey, const CordonBase *base,
                                 const GPtrArray *candidates, GError **error);
