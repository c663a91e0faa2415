/* Changes to ignore rules that would let git, and the next guest, see a file of the host's. */
#pragma once

#include "intake/survey.h"

/* Holds each of @candidates that does so, alone or together with others. */
gboolean cordon_exposure_judge(const CordonSurvey *survey, const GPtrArray *candidates,
                               GError **error);
