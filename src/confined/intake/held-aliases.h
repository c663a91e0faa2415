/* Holds a path that the host's file system takes for one of the user's that is spelled otherwise.
 */
#pragma once

#include "intake/survey.h"

void cordon_held_judge_aliases(const CordonSurvey *survey, const GPtrArray *candidates);
