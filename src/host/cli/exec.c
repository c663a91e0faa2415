/* cordon exec */
#include "base/error.h"
#include "cli/attend.h"
#include "cli/command.h"
#include "cli/result.h"
#include "cli/run.h"
#include "client/events.h"
#include "client/session-exec.h"
#include "print/print.h"

#include <string.h>

enum {
    MAX_USER = 255
};

static const CordonOption exec_options[] = {
    { "root", 0, NULL, "Run as the guest's root" },
    { "user", 0, "USER", "Run as this account of the guest, by name or number" },
    { "env", 'e', "NAME[=VALUE]", "Set a variable; without a value, to the host's" },
    { "cwd", 0, "DIR", "Start in this folder of the guest" },
    { "timeout", 0, "T", "End the command after this long" },
    { "result", 0, "FILE", "Write how the command ended to this file as JSON" },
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

static gboolean check_user(const CordonArgs *args, GError **error)
{
    const char *user = cordon_args_value(args, "user");

    if (user != NULL && cordon_args_has(args, "root"))
        return cordon_fail(error, "give --root or --user, not both");
    return user == NULL || (*user != '\0' && strlen(user) <= MAX_USER) ||
           cordon_fail(error, "--user: expected an account's name or number");
}

static gboolean run_command(const CordonArgs *args, CordonExit *exit, GError **error)
{
    g_autoptr(CordonPolicy) settings = check_user(args, error) ? read_settings(args, error) : NULL;
    g_autoptr(CordonSession) session =
        settings != NULL ? cordon_session_open(args->words[0], error) : NULL;

    if (session == NULL)
        return FALSE;
    const CordonWorkspace *workspace = cordon_session_workspace(session);
    g_autofree char *here = cordon_run_folder(workspace->project);
    CordonExec command = {
        .argv = args->rest,
        .env = (const char *const *)settings->env->pdata,
        .cwd = cordon_args_has(args, "cwd") ? cordon_args_value(args, "cwd") : here,
        .user = cordon_args_value(args, "user"),
        .root = cordon_args_has(args, "root"),
        .timeout_ms = (gint64)settings->timeout * 1000,
    };

    if (!cordon_event_command(session, args->name, &command, error) ||
        !cordon_attend_command(session, &command, exit, error))
        return FALSE;
    if (exit->end == CORDON_END_TIMEOUT && command.timeout_ms > 0)
        cordon_say("the command ran out of time (--timeout)");
    if (exit->hung)
        cordon_say("the guest does not respond; `cordon stop %s` keeps its files", workspace->name);
    return TRUE;
}

/* @failure is NULL if the command was seen to its end. */
static json_t *describe(const CordonExit *exit, const GError *failure)
{
    json_t *result = json_pack("{ss sn sb si}", "ended", "error", "status", "hung", exit->hung,
                               "exit_status", failure != NULL ? CORDON_EXIT_FAILURE : exit->status);

    if (failure != NULL)
        json_object_set_new(result, "error", cordon_json_from_bytes(failure->message));
    else
        cordon_exit_note(result, exit);
    return result;
}

static int exec(const CordonArgs *args, GError **error)
{
    const char *path = cordon_args_value(args, "result");
    CordonExit exit = { 0 };

    if (path != NULL && !cordon_result_check(path, error))
        return CORDON_EXIT_FAILURE;

    gboolean ok = run_command(args, &exit, error);
    g_autoptr(json_t) result = describe(&exit, *error);
    if (path != NULL && !cordon_result_save(path, result, ok ? error : NULL))
        return CORDON_EXIT_FAILURE;
    return ok ? exit.status : CORDON_EXIT_FAILURE;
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
