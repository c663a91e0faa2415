#include "client/forwards.h"

#include "base/file.h"
#include "base/json.h"
#include "base/notice.h"
#include "control/control.h"
#include "store/record.h"

GArray *cordon_forwards_list(const CordonWorkspace *workspace, GError **error)
{
    g_autoptr(CordonPolicy) policy = cordon_policy_from_facts(workspace->facts, error);

    return policy != NULL ? g_array_ref(policy->publish) : NULL;
}

/* A stopped workspace cannot start while one of its ports is taken, so they can be changed then. */
static gboolean change_stopped(CordonWorkspace *workspace, CordonPolicy *policy,
                               CordonPublish ports, GError **error)
{
    cordon_autofd int lock = cordon_workspace_lock(workspace, error);

    for (guint i = policy->publish->len; i-- > 0;) {
        if (g_array_index(policy->publish, CordonPublish, i).host_port == ports.host_port)
            g_array_remove_index(policy->publish, i);
    }
    if (ports.guest_port != 0)
        g_array_append_val(policy->publish, ports);
    json_object_set_new(workspace->facts, "policy", cordon_policy_to_json(policy));
    return lock >= 0 && cordon_workspace_save(workspace, error);
}

static gboolean change(CordonWorkspace *workspace, CordonPolicy *policy, CordonPublish ports,
                       GError **error)
{
    g_autoptr(json_t) fields =
        json_pack("{si si}", "host", ports.host_port, "guest", ports.guest_port);
    g_autoptr(json_t) reply = NULL;

    if (cordon_workspace_state(workspace) == CORDON_WORKSPACE_STOPPED) {
        if (!change_stopped(workspace, policy, ports, error))
            return FALSE;
    } else {
        json_t *request = json_pack("{ss}", "op", "port");

        json_object_update(request, fields);
        if ((reply = cordon_control_call(workspace, request, error)) == NULL)
            return FALSE;
    }
    if (ports.guest_port != 0)
        cordon_tell("127.0.0.1:%u leads to port %u of %s", ports.host_port, ports.guest_port,
                    workspace->name);
    return cordon_record_add(workspace->dir, "port", g_steal_pointer(&fields), error);
}

gboolean cordon_forwards_change(CordonWorkspace *workspace, const char *const *ports,
                                gboolean remove, GError **error)
{
    g_autoptr(CordonPolicy) policy = cordon_policy_from_facts(workspace->facts, error);
    g_autoptr(CordonPolicy) asked = cordon_policy_new();

    if (policy == NULL)
        return FALSE;
    for (; *ports != NULL; ports++) {
        if (!cordon_policy_set(asked, "publish", *ports, error))
            return FALSE;
    }
    for (guint i = 0; i < asked->publish->len; i++) {
        CordonPublish forward = g_array_index(asked->publish, CordonPublish, i);

        if (remove)
            forward.guest_port = 0;
        if (!change(workspace, policy, forward, error))
            return FALSE;
    }
    return TRUE;
}
