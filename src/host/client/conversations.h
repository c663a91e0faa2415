/* A project's conversations, to list and to choose from. */
#pragma once

#include "store/workspace.h"

typedef struct {
    char *name; /* its workspace's, and so its ID */
    char *agent;
    gint64 time; /* when it was last held, in microseconds since the epoch */
    CordonWorkspaceState state;
    gboolean pending; /* its workspace has changes */
    char *path;       /* where it is stored, once its run has ended */
} CordonConversation;

/* Returns: those of @agent, or with NULL of every one; the latest first. */
GPtrArray *cordon_conversations_list(const char *project, const char *agent);

/* Returns: its first prompt, which is the guest's text and not escaped; "" if that is not known. */
char *cordon_conversation_title(const CordonConversation *conversation);

/* Returns: (nullable): the one of @list that is called @id, or else has a session of the agent's so
 * called. */
const CordonConversation *cordon_conversations_find(const GPtrArray *list, const char *id);
