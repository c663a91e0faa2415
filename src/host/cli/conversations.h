/* Which conversation --resume means. */
#pragma once

#include "client/conversations.h"

/* Returns: the one of @list that @id names. Without an @id, asks on the terminal. */
const CordonConversation *cordon_conversations_pick(GPtrArray *list, const char *agent,
                                                    const char *id, GError **error);
