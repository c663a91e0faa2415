/* The refs of an apply: where each of the guest's tips goes. */
#pragma once

#include "apply/plan.h"

/* Imports their objects, and puts the moves in the journal. */
gboolean cordon_plan_refs(CordonApplyPlan *plan, gboolean with_commits, GError **error);

/* Returns: for each tip of @commits, the ref that an apply would now give it. */
GPtrArray *cordon_plan_refs_foresee(const CordonChanges *changes, const CordonCommits *commits,
                                    GError **error);
