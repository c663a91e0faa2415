/* The project's repositories, as cordon lent them (messages/loan.h). Nothing is looked up here. */
#pragma once

#include "base/json.h"
#include "git/project.h"
#include "git/trigger.h"

/* Takes the loans in a job's @arguments, for as long as the process lives. */
void cordon_lent_accept(const json_t *arguments);

/* A CordonProjectOpener. A repository that was not lent is an error, at the latest when git runs.
 */
CordonProject *cordon_lent_project(const char *root, GError **error);
/* Returns: each CordonTrigger of the work tree @root. */
GPtrArray *cordon_lent_triggers(const char *root, GError **error);
