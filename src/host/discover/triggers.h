/* Finding what can make the user's git run something, whether cordon follows the .git or not. */
#pragma once

#include "git/project.h"
#include "git/trigger.h"

/* Returns: each CordonTrigger. Text from outside the work tree is redacted. */
GPtrArray *cordon_project_find_triggers(const CordonProject *project, GError **error);
