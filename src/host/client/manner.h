/* How a devcontainer.json wants commands run: as whom, and with which variables. */
#pragma once

#include "client/session.h"

/* Takes the @environment of a command, which has asked to run as @root or not. */
char **cordon_manner_apply(char **environment, const CordonSession *session, gboolean root);
/* Whether every command runs as root. */
gboolean cordon_manner_wants_root(const CordonSession *session);
