/* Entries in a workspace's record for what the user does with it. */
#pragma once

#include "client/session-exec.h"

/* The "start" of a new workspace, whose command is @argv. */
void cordon_event_start(const CordonSession *session, const char *const *argv);

/* A further command, before it is run. @event is "exec" or "attach". */
gboolean cordon_event_command(const CordonSession *session, const char *event,
                              const CordonExec *exec, GError **error);

/* What became of the changes of @name. It is done, so a failure is only told. Takes @fields, or
 * NULL. */
void cordon_event_outcome(const char *name, const char *event, json_t *fields);
