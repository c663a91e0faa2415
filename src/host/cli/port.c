#include <stdio.h>

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "cli/command.h"
#include "control/control.h"
#include "policy/policy.h"
#include "print/print.h"
#include "store/record.h"

static const CordonOption options[] = {
    { "remove", 0, NULL, "Stop forwarding these host ports" },
    { "json", 0, NULL, "List the ports as JSON" },
    { NULL },
};

static int list(const CordonPolicy *policy, gboolean as_json)
{
    g_autoptr(json_t) all = json_array();

    for (guint i = 0; i < policy->publish->len; i++) {
        CordonPublish ports = g_array_index(policy->publish, CordonPublish, i);

        json_array_append_new(
            all, json_pack("{si si}", "host", ports.host_port, "guest", ports.guest_port));
        if (!as_json)
            printf("127.0.0.1:%u -> %u\n", ports.host_port, ports.guest_port);
    }
    if (as_json)
        cordon_json_print(all);
    return 0;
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
        cordon_say("127.0.0.1:%u leads to port %u of %s", ports.host_port, ports.guest_port,
                   workspace->name);
    return cordon_record_add(workspace->dir, "port", g_steal_pointer(&fields), error);
}

static int run(const CordonArgs *args, GError **error)
{
    g_autoptr(CordonWorkspace) workspace = cordon_workspace_load(args->words[0], error);
    g_autoptr(CordonPolicy) policy =
        workspace ? cordon_policy_from_json(json_object_get(workspace->facts, "policy"), error)
                  : NULL;
    g_autoptr(CordonPolicy) asked = cordon_policy_new();

    if (policy == NULL)
        return -1;
    if (args->n_words == 1 && cordon_args_has(args, "remove"))
        return cordon_fail(error, "--remove needs the host ports to stop forwarding");
    if (args->n_words == 1)
        return list(policy, cordon_args_has(args, "json"));
    for (guint i = 1; i < args->n_words; i++) {
        if (!cordon_policy_set(asked, "publish", args->words[i], error))
            return -1;
    }
    for (guint i = 0; i < asked->publish->len; i++) {
        CordonPublish ports = g_array_index(asked->publish, CordonPublish, i);

        if (cordon_args_has(args, "remove"))
            ports.guest_port = 0;
        if (!change(workspace, policy, ports, error))
            return -1;
    }
    return 0;
}

const CordonCommand cordon_command_port = {
    .name = "port",
    .usage = "NAME [[HOST_PORT:]PORT...] [--remove]",
    .summary = "Forward a guest's port to the host's loopback",
    .description =
        "Listens on 127.0.0.1 only, and passes connections to the guest's own loopback.\n"
        "Works on a lasting workspace and on a run in progress. With no port, lists them.\n\n"
        "Every program and user on the host can connect. A page that the guest serves\n"
        "runs in your browser, with your browser's reach.",
    .examples = "cordon port work 3000\ncordon port work 8080:80\ncordon port work 8080 --remove",
    .options = options,
    .min_words = 1,
    .max_words = G_MAXUINT,
    .run = run,
};
