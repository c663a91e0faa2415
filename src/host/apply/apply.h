/* Writing a change set to its project, and taking that back. */
#pragma once

#include "apply/applied.h"
#include "apply/approval.h"

/* All or nothing, even across a crash. A conflict is a result, not an error. */
CordonApplied *cordon_apply(CordonChanges *changes, const CordonApplyOptions *options,
                            GError **error);
