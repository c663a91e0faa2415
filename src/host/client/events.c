#include "client/events.h"

#include "base/dirs.h"
#include "base/json.h"
#include "base/notice.h"
#include "store/record.h"

void cordon_event_start(const CordonSession *session, const char *const *argv)
{
    const CordonWorkspace *workspace = cordon_session_workspace(session);
    json_t *machine = json_object_get(workspace->facts, "machine");

    cordon_record_add(workspace->dir, "start",
                      json_pack("{so so sO so}", "command", cordon_json_from_strv(argv), "project",
                                cordon_json_from_bytes(workspace->project), "accelerator",
                                json_object_get(machine, "accelerator"), "policy",
                                cordon_policy_describe(cordon_session_policy(session))),
                      NULL);
}

gboolean cordon_event_command(const CordonSession *session, const char *event,
                              const CordonExec *exec, GError **error)
{
    return cordon_record_add(
        cordon_session_workspace(session)->dir, event,
        json_pack("{so sb so*}", "command", cordon_json_from_strv(exec->argv), "root", exec->root,
                  "user", exec->user != NULL ? cordon_json_from_bytes(exec->user) : NULL),
        error);
}

void cordon_event_outcome(const char *name, const char *event, json_t *fields)
{
    g_autofree char *folder = cordon_dir_path(CORDON_DIR_STATE, "workspaces", name, NULL);
    g_autoptr(GError) error = NULL;

    if (!cordon_record_add(folder, event, fields, &error) &&
        g_file_test(folder, G_FILE_TEST_IS_DIR))
        cordon_tell("%s", error->message);
}
