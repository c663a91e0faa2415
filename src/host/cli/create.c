/* cordon create */
#include "base/error.h"
#include "base/process.h"
#include "cli/command.h"
#include "cli/live.h"
#include "client/events.h"
#include "client/load-policy.h"
#include "client/start-commands.h"
#include "client/start.h"
#include "print/print.h"

static const CordonOption options[] = {
    { "no-project", 0, NULL, "Bring in no file of the host; commands start in the home folder" },
    { NULL },
};

static CordonPolicy *load_without_project(const CordonFlag *flags, GError **error)
{
    for (const CordonFlag *flag = flags; flag->name != NULL; flag++) {
        if (g_strv_contains(CORDON_STRV("dockerfile", "include", "ro", "from", "out", "live"),
                            flag->name)) {
            cordon_fail(error, "--%s needs a project; leave it out, or --no-project", flag->name);
            return NULL;
        }
    }
    g_autoptr(CordonPolicy) policy = cordon_policy_load(flags, NULL, NULL, error);
    if (policy == NULL)
        return NULL;
    /* Standing settings that are meant for projects. */
    policy->live = FALSE;
    g_clear_pointer(&policy->build.dockerfile, g_free);
    cordon_load_policy_tell(policy);
    return g_steal_pointer(&policy);
}

static int create(const CordonArgs *args, GError **error)
{
    const char *name = args->words[0];
    g_autoptr(CordonPolicy) policy = cordon_args_has(args, "no-project")
                                         ? load_without_project(args->flags, error)
                                         : cordon_load_policy_for_run(args->flags, error);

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
    .options = options,
    .settings = cordon_policy_options,
    .min_words = 1,
    .max_words = 1,
    .run = create,
};
