/* The process that keeps a lasting workspace live. It ends when the workspace stops. */
#pragma once

#include "client/session.h"

#define CORDON_KEEPER_COMMAND "keep-live"
/* What that prints once it is at work; or else why it is not. Then its output ends. */
#define CORDON_KEEPER_READY "ready"

/* Whether @session was made with --live, and nothing has ended that since. */
gboolean cordon_keeper_is_wanted(const CordonSession *session);

/* Returns once edits flow. */
gboolean cordon_keeper_start(const char *name, GError **error);

/* Starts `cordon @command @name` to outlive this process, with @output (or -1) for its own. */
gboolean cordon_keeper_spawn(const char *command, const char *name, int output, GError **error);
