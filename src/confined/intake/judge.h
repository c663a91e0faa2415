/* Passing verdicts on a change set. Each job writes the set's manifest with those in it. */
#pragma once

#include "intake/task.h"

/* {"workspace", "journals", "new"}. A new set's lines are counted, and its base is there to ask. */
gboolean cordon_task_judge(CordonTask *task, GError **error);
/* {"workspace"}. Only counts lines, and looks for a login's tokens. */
gboolean cordon_task_look_over(CordonTask *task, GError **error);
