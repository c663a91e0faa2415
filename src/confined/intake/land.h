/* Merging the guest's commits into the user's HEAD, on paper. */
#pragma once

#include "intake/task.h"

/*
 * {"commit", "head", "start", "had_start", "began", "message", "import", "switches"}. "start" and
 * "had_start" are the tip's since and had_since, and "began" is the set's start_commit; those and
 * "head" may be null. With "import" the set's own packs are needed, and with "switches" the result
 * is for another branch than HEAD's. Writes a landing (messages/landing.h), and leaves its packs as
 * branch.h says.
 */
gboolean cordon_task_merge_commits(CordonTask *task, GError **error);
