/* Merging the guest's commits into the user's HEAD, on paper. */
#pragma once

#include "intake/task.h"

/*
 * {"commit", "head", "start", "had_start", "message", "import", "switches"}; "head" and "start" may
 * be null, and "had_start" is the tip's had_since. With "import" the set's own packs are needed,
 * and with "switches" the result is for another branch than HEAD's. Writes a landing
 * (messages/landing.h), and leaves its packs as branch.h says.
 */
gboolean cordon_task_merge_commits(CordonTask *task, GError **error);
