#include "client/conversation.h"

#include "base/error.h"
#include "base/json.h"
#include "client/parcel.h"

#define CONVERSATION_MAX (512u << 20)

static const char *agent_of(const CordonWorkspace *workspace)
{
    return cordon_json_string(workspace->facts, "agent");
}

/* Named for the agent, so that continuing with another one starts a new conversation. */
static char *entry_of(const char *agent)
{
    return g_strconcat(CORDON_CONVERSATION_PREFIX, agent, NULL);
}

gboolean cordon_conversation_keep(const CordonSession *session, GError **error)
{
    const CordonWorkspace *workspace = cordon_session_workspace(session);

    if (agent_of(workspace) == NULL)
        return TRUE;

    g_autofree char *entry = entry_of(agent_of(workspace));
    g_autofree char *path = cordon_workspace_path(workspace, entry);
    g_auto(GStrv) globs = cordon_json_to_strv(json_object_get(workspace->facts, "conversation"));
    g_autoptr(GError) failure = NULL;
    return cordon_parcel_save(session, (const char *const *)globs, CONVERSATION_MAX, path,
                              &failure) ||
           cordon_error_code(failure) == CORDON_ERROR_EMPTY ||
           cordon_fail_as(error, cordon_error_code(failure), "cannot keep the conversation: %s",
                          failure->message);
}

gboolean cordon_conversation_prepare(const CordonSession *session, GError **error)
{
    const CordonWorkspace *workspace = cordon_session_workspace(session);
    g_autofree char *entry = agent_of(workspace) != NULL ? entry_of(agent_of(workspace)) : NULL;

    if (entry == NULL || cordon_workspace_lacks(workspace, entry))
        return TRUE;

    g_autofree char *path = cordon_workspace_path(workspace, entry);
    if (cordon_session_policy(session)->continue_run)
        return cordon_parcel_restore(session, path, error);
    return cordon_workspace_set_aside(workspace, workspace->facts, (const char *[]){ entry, NULL },
                                      error);
}
