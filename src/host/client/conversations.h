/* A project's conversations, to list and to choose from. */
#pragma once

#include "store/workspace.h"

typedef struct {
    char *name;    /* its workspace's */
    char *session; /* (nullable) the agent's ID for it, if the workspace has had a later one */
    char *title;   /* (nullable) its first prompt, which is the guest's text and not escaped */
    char *agent;
    gint64 time; /* when it was last held, in microseconds since the epoch */
    CordonWorkspaceState state;
    gboolean pending; /* its workspace has changes */
    char *path;       /* where it is stored, once its run has ended */
} CordonConversation;

static inline const char *cordon_conversation_id(const CordonConversation *conversation)
{
    return conversation->session != NULL ? conversation->session : conversation->name;
}

/* Returns: each workspace's last with @agent, or with NULL with every one; the latest first. */
GPtrArray *cordon_conversations_list(const char *project, const char *agent);

/* Reads the first @count of @list, to give them titles and add those that came before them. */
void cordon_conversations_open(GPtrArray *list, guint count);

/* Returns: (nullable): the one of @list that is called @id, or else has a session of the agent's so
 * called. */
const CordonConversation *cordon_conversations_find(const GPtrArray *list, const char *id);
