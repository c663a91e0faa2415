#include "cli/command.h"
#include "client/grants.h"

static int run_allow(const CordonArgs *args, GError **error)
{
    g_autoptr(CordonWorkspace) workspace = cordon_workspace_load(args->words[0], error);

    return workspace && cordon_grants_add(workspace, args->words + 1, error) ? 0 : -1;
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
