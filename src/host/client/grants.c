#include "client/grants.h"

#include "base/error.h"
#include "base/json.h"
#include "base/notice.h"
#include "control/control.h"
#include "policy/policy.h"

/* Presets are expanded here, where the user's own mirror settings are in view. */
static gboolean grant(const CordonWorkspace *workspace, const char *text, GError **error)
{
    g_autoptr(CordonPolicy) policy = cordon_policy_new();

    if (!cordon_policy_set(policy, "allow", text, error))
        return FALSE;
    for (guint i = 0; i < policy->rules->len; i++) {
        const CordonRule *rule = policy->rules->pdata[i];
        g_autoptr(json_t) reply = cordon_control_call(
            workspace, json_pack("{ss ss}", "op", "allow", "rule", rule->text), error);

        if (!reply)
            return FALSE;
        cordon_tell("%s may now reach %s", workspace->name, rule->text);
    }
    return TRUE;
}

gboolean cordon_grants_add(const CordonWorkspace *workspace, const char *const *rules,
                           GError **error)
{
    if (cordon_workspace_state(workspace) != CORDON_WORKSPACE_RUNNING)
        return cordon_fail(error, "%s is not running; %s", workspace->name,
                           workspace->lasting ? "start it first with `cordon start`"
                                              : "give the next run the same rule with --allow");
    for (; *rules; rules++) {
        if (!grant(workspace, *rules, error))
            return FALSE;
    }
    return TRUE;
}
