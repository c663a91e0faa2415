/* The refs of an apply: where each of the guest's tips goes. */
#pragma once

#include "apply/plan.h"

/* Imports their objects, and puts the moves in the journal. */
gboolean cordon_plan_refs(CordonApplyPlan *plan, gboolean with_commits, GError **error);
