/* An agent's conversation, kept with its workspace so that --continue can bring it back. */
#pragma once

#include "client/session.h"

/* Fetches it, if the session was started for an agent and that has written one. */
gboolean cordon_conversation_keep(const CordonSession *session, GError **error);

/* Puts it into a guest that continues. For one that starts afresh, puts it out of harm's way. */
gboolean cordon_conversation_prepare(const CordonSession *session, GError **error);
