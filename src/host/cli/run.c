/* cordon run */
#include "cli/run.h"

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "cli/attend.h"
#include "cli/closing.h"
#include "cli/command.h"
#include "cli/live.h"
#include "cli/result.h"
#include "client/disposable.h"
#include "client/events.h"
#include "client/grants.h"
#include "client/last-output.h"
#include "client/load-policy.h"
#include "client/refusals.h"
#include "client/session-exec.h"
#include "client/start-commands.h"
#include "client/start.h"
#include "print/print.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

char *cordon_run_folder(const char *project)
{
    g_autofree char *here = getcwd(NULL, 0);

    if (project == NULL || here == NULL || !g_str_has_prefix(here, project) ||
        here[strlen(project)] != '/')
        return NULL;
    return g_steal_pointer(&here);
}

/* An errand, such as a login, has no project to be live with, whatever the settings say. */
static gboolean is_live(const CordonPolicy *policy, const char *project)
{
    return policy->live && project != NULL;
}

/* The guest has the terminal meanwhile, so all is said before and after. */
static gboolean begin_live(const CordonSession *session, CordonLive **live, GError **error)
{
    const CordonWorkspace *workspace = cordon_session_workspace(session);

    if (!is_live(cordon_session_policy(session), workspace->project))
        return TRUE;
    if ((*live = cordon_live_new(workspace->name, error)) != NULL)
        cordon_live_warn();
    return *live != NULL;
}

/* @exit is NULL unless the command has ended. */
static void end_live(CordonLive *live, const CordonExit *exit, json_t *result)
{
    if (live == NULL)
        return;
    cordon_live_stop(live);
    if (exit != NULL && !exit->hung && !exit->untouched)
        cordon_live_flush(live);

    g_autoptr(CordonLiveTally) tally = cordon_live_take_tally(live);
    cordon_live_conclude(tally, result);
}

static gboolean run_instead(const CordonRun *run, const CordonSession *session, CordonExit *exit,
                            json_t *result, GError **error)
{
    g_autoptr(CordonLive) live = NULL;
    gboolean ok = begin_live(session, &live, error) &&
                  (live == NULL || cordon_live_start(live, error)) &&
                  run->instead(session, exit, run->data, error);

    end_live(live, ok ? exit : NULL, result);
    return ok;
}

/* Nobody hears this process, so what it says from here on joins what the command said. */
static void keep_last_words(const CordonSession *session, const CordonConsole *console)
{
    cordon_autofd int file =
        cordon_last_output_begin(cordon_session_workspace(session), &console->baton, NULL);

    dup2(file, STDERR_FILENO);
}

/* Takes @live (nullable), whose claim on the project must be gone before the run changes hands. */
static CordonLeft attend(const CordonSession *session, CordonConsole *console, CordonLive *live,
                         json_t *result, GError **error)
{
    g_autoptr(CordonLive) owned = live;
    CordonLeft left = cordon_attend(session, console, owned, TRUE, error);

    if (left <= CORDON_LEFT_OVER && console->kind == CORDON_CONSOLE_UNSEEN)
        keep_last_words(session, console);
    end_live(owned, left == CORDON_LEFT_OVER ? &console->running->exit : NULL, result);
    return left;
}

/* If it cannot, the run stays here, and is none the worse. */
static gboolean hand_over(CordonSession *session, CordonConsole *console, gboolean detach)
{
    const char *name = cordon_session_workspace(session)->name;
    g_autoptr(GError) error = NULL;

    if (!cordon_handover_give(session, console->running, &console->baton, detach, &error))
        cordon_say("%s", error->message);
    else if (detach)
        cordon_say("%s goes on in the background; `cordon attach %s` comes back to it", name, name);
    else
        cordon_say("%s has been attached in another terminal", name);
    return error == NULL;
}

/* Takes @console and @live (nullable). If the run changes hands, @exit says that it is detached. */
static gboolean see_out(CordonSession *session, CordonConsole *console, CordonLive *live,
                        CordonExit *exit, json_t *result, GError **error)
{
    g_autoptr(CordonConsole) owned = console;
    CordonLeft left;

    owned->keyboard.keys.suspends =
        cordon_json_string(cordon_session_workspace(session)->facts, "agent") != NULL;
    while ((left = attend(session, owned, g_steal_pointer(&live), result, error)) >
           CORDON_LEFT_OVER) {
        if (hand_over(session, owned, left == CORDON_LEFT_DETACHING)) {
            *exit = (CordonExit){ .end = CORDON_END_DETACHED };
            return TRUE;
        }
        if (!begin_live(session, &live, error))
            return FALSE;
    }

    *exit = owned->running->exit;
    return left == CORDON_LEFT_OVER;
}

static gboolean run_command(const CordonRun *run, CordonSession *session, CordonExit *exit,
                            json_t *result, GError **error)
{
    g_autofree char *folder = cordon_run_folder(run->session.project);
    const CordonExec exec = { .argv = run->argv, .env = run->env, .cwd = folder, .last = TRUE };
    g_autoptr(CordonLive) live = NULL;

    if (!begin_live(session, &live, error))
        return FALSE;

    g_autoptr(CordonConsole) console = cordon_console_launch(session, &exec, run->detach, error);
    if (console == NULL)
        return FALSE;
    if (console->kind == CORDON_CONSOLE_TERMINAL && run->session.agent != NULL)
        cordon_say("Ctrl-] opens cordon's menu, to grant a host, copy a file in or detach");
    if (!run->detach)
        return see_out(session, g_steal_pointer(&console), g_steal_pointer(&live), exit, result,
                       error);
    g_clear_pointer(&live, cordon_live_free);
    *exit = (CordonExit){ .end = CORDON_END_DETACHED };
    if (!hand_over(session, console, TRUE))
        return cordon_fail(error, "cannot detach");
    puts(cordon_session_workspace(session)->name);
    return TRUE;
}

static gboolean close_and_ask(CordonSession *session, CordonExit *exit, json_t *result,
                              GError **error)
{
    const CordonPolicy *policy = cordon_session_policy(session);
    g_auto(CordonOutcome) outcome = { 0 };
    gboolean whole = cordon_disposable_finish(session, exit, &outcome, error);

    if (outcome.network == NULL)
        return FALSE;
    cordon_exit_note(result, exit);
    json_object_set(result, "network", outcome.network);
    json_object_set_new(result, "tokens", json_integer(cordon_json_int(outcome.network, "tokens")));
    cordon_grants_mark_given(cordon_session_workspace(session)->name,
                             json_object_get(outcome.network, "refusals"));
    cordon_refusals_show(outcome.network);

    const CordonClosing closing = {
        .workspace = cordon_session_workspace(session),
        .changes = outcome.changes,
        .whole = whole,
        .live = json_array_size(json_object_get(json_object_get(result, "live"), "applied")) > 0,
        .refused = (guint)cordon_json_int(outcome.network, "refused"),
        .answer = policy->apply     ? CORDON_ANSWER_APPLY
                  : policy->discard ? CORDON_ANSWER_DISCARD
                                    : CORDON_ANSWER_ASK,
    };
    return cordon_closing(&closing, result, whole ? error : NULL) && whole;
}

static json_t *result_new(void)
{
    return json_pack("{sn ss sn sn si}", "name", "ended", "error", "status", "accelerator",
                     "tokens", 0);
}

static void note_workspace(json_t *result, const CordonSession *session)
{
    const CordonWorkspace *workspace = cordon_session_workspace(session);

    json_object_set_new(result, "name", json_string(workspace->name));
    json_object_set(result, "accelerator",
                    json_object_get(json_object_get(workspace->facts, "machine"), "accelerator"));
}

/* Returns: the command's status, or -1. */
static int finish(CordonSession *session, CordonExit *exit, json_t *result, GError **error)
{
    cordon_exit_note(result, exit);
    return exit->end == CORDON_END_DETACHED || close_and_ask(session, exit, result, error)
               ? exit->status
               : -1;
}

static int see_through(const CordonRun *run, json_t *result, GError **error)
{
    const CordonSessionSpec *spec = &run->session;
    g_autoptr(CordonSession) session =
        !is_live(spec->policy, spec->project) || cordon_live_check(spec->policy, error)
            ? cordon_session_start(spec, error)
            : NULL;
    CordonExit exit;

    if (session == NULL)
        return -1;
    note_workspace(result, session);
    if (!cordon_disposable_prepare(session, error))
        return -1;
    cordon_event_start(session, run->typed != NULL ? run->typed : run->argv);
    if (!cordon_start_commands_begin(session, error) ||
        (run->before != NULL && !run->before(session, run->data, error)))
        return -1;
    if (run->instead != NULL ? !run_instead(run, session, &exit, result, error)
                             : !run_command(run, session, &exit, result, error))
        return -1;
    return finish(session, &exit, result, error);
}

/* Says what went wrong if @status is -1, and writes @path (nullable). Returns: cordon's exit
 * status. */
static int conclude(int status, json_t *result, const char *path, GError **error)
{
    const char *name = cordon_json_string(result, "name");
    gboolean goes_on =
        g_strcmp0(cordon_json_string(result, "ended"), cordon_end_name(CORDON_END_DETACHED)) == 0;

    if (status < 0) {
        status = CORDON_EXIT_FAILURE;
        cordon_disposable_explain(name, error);
        cordon_say("%s", (*error)->message);
        json_object_set_new(result, "error", cordon_json_from_bytes((*error)->message));
    }
    json_object_set_new(result, "exit_status", json_integer(status));
    g_clear_error(error);
    if (name != NULL && !goes_on)
        cordon_last_output_end(name, status);
    /* A file is for whichever process sees the run end, and a stream only this one has. */
    if (path == NULL || (goes_on && !cordon_result_is_stream(path)) ||
        cordon_result_save(path, result, error))
        return status;
    cordon_say("--result: %s", (*error)->message);
    return CORDON_EXIT_FAILURE;
}

int cordon_run_workspace(const CordonRun *run)
{
    const char *path = run->session.policy->result;
    g_autoptr(json_t) result = result_new();
    g_autoptr(GError) error = NULL;

    if (path != NULL && !cordon_result_check(path, &error)) {
        cordon_say("--result: %s", error->message);
        return CORDON_EXIT_FAILURE;
    }
    return conclude(see_through(run, result, &error), result, path, &error);
}

int cordon_run_take_over(CordonSession *session, CordonConsole *console)
{
    const char *path = cordon_session_policy(session)->result;
    g_autoptr(json_t) result = result_new();
    g_autoptr(GError) error = NULL;
    CordonLive *live = NULL;
    CordonExit exit;

    note_workspace(result, session);
    /* The command is at work, and is worth more than the flow of its edits. */
    if (!begin_live(session, &live, &error))
        cordon_say("edits no longer flow: %s", error->message);
    g_clear_error(&error);

    int status = see_out(session, console, live, &exit, result, &error)
                     ? finish(session, &exit, result, &error)
                     : -1;
    return conclude(status, result, path != NULL && !cordon_result_is_stream(path) ? path : NULL,
                    &error);
}

static int run(const CordonArgs *args, GError **error)
{
    g_autoptr(CordonPolicy) policy = cordon_load_policy_for_run(args->flags, error);

    if (policy == NULL)
        return CORDON_EXIT_FAILURE;
    return cordon_run_workspace(&(CordonRun){
        .session = { .policy = policy, .project = policy->project }, .argv = args->rest });
}

const CordonCommand cordon_command_run_disposable = {
    .name = "run",
    .usage = "[OPTIONS] [-- COMMAND...]",
    .summary = "Run a command in a disposable VM",
    .description =
        "Starts a virtual machine with a copy of the project and no network, runs the\n"
        "command in it (a shell if there is none), and deletes the machine. What changed\n"
        "is kept for review: nothing is written to the project until you apply it.\n"
        "With --live, edits flow both ways as they happen, and only held files wait.\n\n"
        "The exit status is the command's own; 128+N for a signal; 124 for a time-out or\n"
        "a budget; 125 if cordon failed; 126 if the command is not executable; 127 if it\n"
        "was not found.",
    .examples = "cordon run -- make test\n"
                "cordon run --allow @npm --timeout 10m -- npm install\n"
                "cordon run --apply -- sh -c 'echo x >> README.md'",
    .settings = cordon_policy_options,
    .takes_rest = TRUE,
    .run = run,
};
