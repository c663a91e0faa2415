/* Merging the guest's commits into the user's HEAD, on paper. */
#pragma once

#include "intake/task.h"

/*
 * {"commit", "head", "start", "message", "import", "as_is"}; "head" and "start" may be null. With
 * "import" the set's own packs are needed, and with "as_is" HEAD goes to "commit" whatever it
 * leaves. Writes a landing (messages/landing.h), and leaves its packs as branch.h says.
 */
gboolean cordon_task_merge_commits(CordonTask *task, GError **error);
