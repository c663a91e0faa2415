/* The files of an apply: which are written, and as what. */
#pragma once

#include "apply/plan.h"

/* Fills in `files` and `vanishing`, and lists in the result what stays pending. */
void cordon_plan_choose_files(CordonApplyPlan *plan);
/* Puts the writes in the journal, merged with the user's edits, or lists the conflicts. */
gboolean cordon_plan_files(CordonApplyPlan *plan, GError **error);
