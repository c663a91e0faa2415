/* What the user's git would do on merging or checking out a commit, and apply never does. */
#pragma once

#include "review/survey.h"

/* Holds those of @candidates that git would write over an ignored file, or through a filter. */
gboolean cordon_checkout_judge(const CordonSurvey *survey, const GPtrArray *candidates,
                               GError **error);
