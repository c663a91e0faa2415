/* cordon exec */
#include "base/error.h"
#include "cli/attend.h"
#include "cli/command.h"
#include "cli/run.h"
#include "client/events.h"
#include "client/session-exec.h"
#include "print/print.h"

static const CordonOption exec_options[] = {
    { "root", 0, NULL, "Run as the guest's root" },
    { "env", 'e', "NAME[=VALUE]", "Set a variable; without a value, to the host's" },
    { "cwd", 0, "DIR", "Start in this folder of the guest" },
    { "timeout", 0, "T", "End the command after this long" },
    { NULL },
};

/* --env and --timeout mean what they mean to `run`, so its parser reads them. */
static CordonPolicy *read_settings(const CordonArgs *args, GError **error)
{
    g_autoptr(CordonPolicy) settings = cordon_policy_new();

    for (const CordonFlag *flag = args->options; flag->name != NULL; flag++)
        if ((g_str_equal(flag->name, "env") || g_str_equal(flag->name, "timeout")) &&
            !cordon_policy_set(settings, flag->name, flag->value, error))
            return NULL;
    return g_steal_pointer(&settings);
}

static int exec(const CordonArgs *args, GError **error)
{
    g_autoptr(CordonPolicy) settings = read_settings(args, error);
    g_autoptr(CordonSession) session =
        settings != NULL ? cordon_session_open(args->words[0], error) : NULL;
    CordonExit exit;

    if (session == NULL)
        return CORDON_EXIT_FAILURE;
    const CordonWorkspace *workspace = cordon_session_workspace(session);
    g_autofree char *here = cordon_run_folder(workspace->project);
    CordonExec command = {
        .argv = args->rest,
        .env = (const char *const *)settings->env->pdata,
        .cwd = cordon_args_has(args, "cwd") ? cordon_args_value(args, "cwd") : here,
        .root = cordon_args_has(args, "root"),
        .timeout_ms = (gint64)settings->timeout * 1000,
    };

    if (!cordon_event_command(session, args->name, &command, error) ||
        !cordon_attend_command(session, &command, &exit, error))
        return CORDON_EXIT_FAILURE;
    if (exit.end == CORDON_END_TIMEOUT && command.timeout_ms > 0)
        cordon_say("the command ran out of time (--timeout)");
    if (exit.hung)
        cordon_say("the guest does not respond; `cordon stop %s` keeps its files", workspace->name);
    return exit.status;
}

const CordonCommand cordon_command_exec = {
    .name = "exec",
    .usage = "NAME [OPTIONS] [-- COMMAND...]",
    .summary = "Run a command in a running workspace",
    .description =
        "Pipes, the terminal and the exit status are as for `cordon run`. Many commands\n"
        "can run at once, and what they leave in the background goes on.",
    .examples = "cordon exec work -- npm test\n"
                "cordon exec work --root -- apt-get install -y jq",
    .options = exec_options,
    .min_words = 1,
    .max_words = 1,
    .takes_rest = TRUE,
    .run = exec,
};
