/* cordon create */
#include "base/error.h"
#include "cli/command.h"
#include "cli/live.h"
#include "client/events.h"
#include "client/load-policy.h"
#include "client/start-commands.h"
#include "client/start.h"
#include "print/print.h"

static int create(const CordonArgs *args, GError **error)
{
    const char *name = args->words[0];
    g_autoptr(CordonPolicy) policy = cordon_load_policy_for_run(args->flags, error);

    if (policy == NULL)
        return CORDON_EXIT_FAILURE;
    for (const CordonFlag *flag = args->flags; flag->name != NULL; flag++)
        if (g_strv_contains(
                (const char *[]){ "name", "apply", "discard", "result", "continue", NULL },
                flag->name))
            return cordon_fail(error,
                               "--%s is for `cordon run`; a lasting workspace has no use for it",
                               flag->name);
    if (policy->live && !cordon_live_check(policy, error))
        return CORDON_EXIT_FAILURE;

    CordonSessionSpec spec = {
        .policy = policy, .name = name, .project = policy->project, .lasting = TRUE
    };
    g_autoptr(CordonSession) session = cordon_session_start(&spec, error);
    if (session == NULL)
        return CORDON_EXIT_FAILURE;
    cordon_event_start(session, NULL);
    if (!cordon_start_commands_begin(session, error) ||
        (policy->live && !cordon_live_keep(name, error)))
        return CORDON_EXIT_FAILURE;
    cordon_say("%s is running; `cordon attach %s` gives you a shell in it", name, name);
    return 0;
}

const CordonCommand cordon_command_create = {
    .name = "create",
    .usage = "NAME [OPTIONS]",
    .summary = "Make a workspace that lasts",
    .description = "Starts a VM with a copy of the project, as `cordon run` does, and leaves it\n"
                   "running until `cordon stop` or `cordon rm`. Changes leave it only through\n"
                   "`cordon diff` and `cordon apply`, which work at any time; or, with --live, as\n"
                   "they happen.",
    .examples = "cordon create work --allow @npm --memory 4G",
    .settings = cordon_policy_options,
    .min_words = 1,
    .max_words = 1,
    .run = create,
};
