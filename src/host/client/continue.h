/* --continue: a fresh machine that starts where a closed workspace left off. */
#pragma once

#include "client/session.h"

/*
 * Does nothing unless @policy has --continue. Otherwise sets its name and continue_name to the
 * workspace that is meant, and gives it the file settings that the pending changes were made under.
 */
/* For an @agent (nullable), that is the one with its latest conversation. */
gboolean cordon_continue_prepare(CordonPolicy *policy, const char *agent, GError **error);

/* Puts the workspace's pending files, commits and conversation into its new guest. */
gboolean cordon_continue_restore(const CordonSession *session, GError **error);
