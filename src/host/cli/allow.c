#include "base/error.h"
#include "base/json.h"
#include "cli/command.h"
#include "control/control.h"
#include "policy/policy.h"
#include "print/print.h"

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
        cordon_say("%s may now reach %s", workspace->name, rule->text);
    }
    return TRUE;
}

static int run_allow(const CordonArgs *args, GError **error)
{
    g_autoptr(CordonWorkspace) workspace = cordon_workspace_load(args->words[0], error);

    if (!workspace)
        return -1;
    if (cordon_workspace_state(workspace) != CORDON_WORKSPACE_RUNNING) {
        cordon_fail(error, "%s is not running; %s", workspace->name,
                    workspace->lasting ? "start it first with `cordon start`"
                                       : "give the next run the same rule with --allow");
        return -1;
    }
    for (guint i = 1; i < args->n_words; i++) {
        if (!grant(workspace, args->words[i], error))
            return -1;
    }
    return 0;
}

const CordonCommand cordon_command_allow = {
    .name = "allow",
    .usage = "NAME RULE...",
    .summary = "Grant a running workspace more of the network",
    .description = "RULE takes every form of --allow. It holds from the guest's next connection\n"
                   "or request until the workspace is removed. Each refusal in `cordon log` comes\n"
                   "with the line that would grant it.",
    .examples = "cordon allow brisk-otter docs.example.com\n"
                "cordon allow brisk-otter 'POST api.example.com/v1/search'\n"
                "cordon allow brisk-otter tcp:db.example.com:5432",
    .min_words = 2,
    .max_words = G_MAXUINT,
    .run = run_allow,
};
