/* cordon login */
#include "agent/login.h"

#include "base/error.h"
#include "cli/attend.h"
#include "cli/command.h"
#include "print/print.h"

static const CordonOption options[] = {
    { "forget", 0, NULL, "Delete the stored login" },
    { NULL },
};

static int run(const CordonArgs *args, GError **error)
{
    g_autoptr(CordonProfile) profile = cordon_profile_load(args->words[0], error);

    if (profile == NULL)
        return CORDON_EXIT_FAILURE;
    if (cordon_args_has(args, "forget"))
        return cordon_login_forget(profile, error) ? 0 : CORDON_EXIT_FAILURE;
    if (!cordon_login_sign_in(profile, args->flags, args->rest, cordon_attend_command, error))
        return CORDON_EXIT_FAILURE;
    cordon_say("`cordon %s` will use this login when no key is set. Unlike a key, its access token "
               "goes into the VM, within the agent's reach.",
               profile->name);
    return 0;
}

const CordonCommand cordon_command_login = {
    .name = "login",
    .usage = "AGENT [--forget] [OPTIONS] [-- ARGS...]",
    .summary = "Sign in to an agent's subscription",
    .description =
        "Runs the agent's own sign-in in a VM with no project, and keeps the login for\n"
        "later runs of that agent. Those get a copy and cannot change the stored one.\n\n"
        "Unlike a key, the access token is inside the VM. The gateway refuses it toward\n"
        "any host but the provider, and a change that contains it is held, but an agent\n"
        "can disguise it. The refresh token never enters a VM that has a project.\n\n"
        "Of the options, the machine's, --allow, --resolve and --upstream-ca apply.",
    .examples = "cordon login codex\n"
                "cordon login codex --forget",
    .options = options,
    .settings = cordon_policy_options,
    .min_words = 1,
    .max_words = 1,
    .takes_rest = TRUE,
    .run = run,
};
