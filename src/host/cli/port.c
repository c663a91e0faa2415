#include <stdio.h>

#include "base/error.h"
#include "base/json.h"
#include "cli/command.h"
#include "client/forwards.h"
#include "print/print.h"

static const CordonOption options[] = {
    { "remove", 0, NULL, "Stop forwarding these host ports" },
    { "json", 0, NULL, "List the ports as JSON" },
    { NULL },
};

static int list(const GArray *forwards, gboolean as_json)
{
    g_autoptr(json_t) all = json_array();

    for (guint i = 0; i < forwards->len; i++) {
        CordonPublish ports = g_array_index(forwards, CordonPublish, i);

        json_array_append_new(
            all, json_pack("{si si}", "host", ports.host_port, "guest", ports.guest_port));
        if (!as_json)
            printf("127.0.0.1:%u -> %u\n", ports.host_port, ports.guest_port);
    }
    if (as_json)
        cordon_json_print(all);
    return 0;
}

static int run(const CordonArgs *args, GError **error)
{
    g_autoptr(CordonWorkspace) workspace = cordon_workspace_load(args->words[0], error);
    gboolean remove = cordon_args_has(args, "remove");

    if (workspace == NULL)
        return -1;
    if (args->n_words > 1)
        return cordon_forwards_change(workspace, args->words + 1, remove, error) ? 0 : -1;
    if (remove)
        return cordon_fail(error, "--remove needs the host ports to stop forwarding");

    g_autoptr(GArray) forwards = cordon_forwards_list(workspace, error);
    return forwards != NULL ? list(forwards, cordon_args_has(args, "json")) : -1;
}

const CordonCommand cordon_command_port = {
    .name = "port",
    .usage = "NAME [[HOST_PORT:]PORT...] [--remove]",
    .summary = "Forward a guest's port to the host's loopback",
    .description =
        "Listens on loopback only, and passes connections to the guest's own loopback.\n"
        "Works on a lasting workspace and on a run in progress. With no port, lists them.\n\n"
        "Every program and user on the host can connect. A page that the guest serves\n"
        "runs in your browser, with your browser's reach.",
    .examples = "cordon port work 3000\ncordon port work 8080:80\ncordon port work 8080 --remove",
    .options = options,
    .min_words = 1,
    .max_words = G_MAXUINT,
    .run = run,
};
