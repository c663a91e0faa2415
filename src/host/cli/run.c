/* cordon run */
#include "cli/run.h"

#include "base/error.h"
#include "base/json.h"
#include "cli/closing.h"
#include "cli/command.h"
#include "cli/live.h"
#include "cli/result.h"
#include "client/disposable.h"
#include "client/events.h"
#include "client/load-policy.h"
#include "client/refusals.h"
#include "client/session-exec.h"
#include "client/start.h"
#include "print/print.h"
#include "terminal/interact.h"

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
static gboolean is_live(const CordonRun *run)
{
    return run->session.policy->live && run->session.project != NULL;
}

static gboolean interact(const CordonRun *run, const CordonSession *session, CordonExit *exit,
                         GError **error)
{
    g_autofree char *folder = cordon_run_folder(run->session.project);
    CordonExec exec = { .argv = run->argv, .env = run->env, .cwd = folder, .last = TRUE };

    return run->instead != NULL ? run->instead(session, exit, error)
                                : cordon_terminal_interact(session, &exec, exit, error);
}

/* The guest has the terminal meanwhile, so all is said before and after. */
static gboolean interact_live(const CordonRun *run, const CordonSession *session, CordonExit *exit,
                              json_t *result, GError **error)
{
    g_autoptr(CordonLive) live = cordon_live_new(cordon_session_workspace(session)->name, error);

    if (live == NULL)
        return FALSE;
    cordon_live_warn();

    gboolean ok = cordon_live_start(live, error) && interact(run, session, exit, error);
    cordon_live_stop(live);
    if (ok && !exit->hung && !exit->untouched)
        cordon_live_flush(live);

    g_autoptr(CordonLiveTally) tally = cordon_live_take_tally(live);
    cordon_live_conclude(tally, result);
    return ok;
}

static gboolean run_command(const CordonRun *run, CordonSession *session, CordonExit *exit,
                            json_t *result, GError **error)
{
    cordon_event_start(session, run->typed != NULL ? run->typed : run->argv);
    if (run->before != NULL && !run->before(session, run->data, error))
        return FALSE;
    return is_live(run) ? interact_live(run, session, exit, result, error)
                        : interact(run, session, exit, error);
}

static void note_exit(json_t *result, const CordonExit *exit)
{
    gboolean has_status = exit->end != CORDON_END_TIMEOUT && exit->end != CORDON_END_BUDGET;

    json_object_set_new(result, "ended", json_string(cordon_end_name(exit->end)));
    json_object_set_new(result, "status", has_status ? json_integer(exit->status) : json_null());
}

static gboolean close_and_ask(CordonSession *session, CordonExit *exit, json_t *result,
                              GError **error)
{
    const CordonPolicy *policy = cordon_session_policy(session);
    g_auto(CordonOutcome) outcome = { 0 };
    gboolean whole = cordon_disposable_finish(session, exit, &outcome, error);

    if (outcome.network == NULL)
        return FALSE;
    note_exit(result, exit);
    json_object_set(result, "network", outcome.network);
    json_object_set_new(result, "tokens", json_integer(cordon_json_int(outcome.network, "tokens")));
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

/* Returns: the command's status, or -1. */
static int see_through(const CordonRun *run, json_t *result, GError **error)
{
    g_autoptr(CordonSession) session =
        !is_live(run) || cordon_live_check(run->session.policy, error)
            ? cordon_session_start(&run->session, error)
            : NULL;
    CordonExit exit;

    if (session == NULL)
        return -1;
    const CordonWorkspace *workspace = cordon_session_workspace(session);
    json_object_set_new(result, "name", json_string(workspace->name));
    json_object_set(result, "accelerator",
                    json_object_get(json_object_get(workspace->facts, "machine"), "accelerator"));
    if (!cordon_disposable_prepare(session, error) ||
        !run_command(run, session, &exit, result, error))
        return -1;
    note_exit(result, &exit);
    return close_and_ask(session, &exit, result, error) ? exit.status : -1;
}

int cordon_run_workspace(const CordonRun *run)
{
    const char *result_path = run->session.policy->result;
    g_autoptr(json_t) result = json_pack("{sn ss sn sn si}", "name", "ended", "error", "status",
                                         "accelerator", "tokens", 0);
    g_autoptr(GError) error = NULL;

    if (result_path != NULL && !cordon_result_check(result_path, &error)) {
        cordon_say("--result: %s", error->message);
        return CORDON_EXIT_FAILURE;
    }
    int status = see_through(run, result, &error);
    if (status < 0) {
        status = CORDON_EXIT_FAILURE;
        cordon_disposable_explain(cordon_json_string(result, "name"), &error);
        cordon_say("%s", error->message);
        json_object_set_new(result, "error", cordon_json_from_bytes(error->message));
    }
    json_object_set_new(result, "exit_status", json_integer(status));
    g_clear_error(&error);
    if (result_path == NULL || cordon_result_save(result_path, result, &error))
        return status;
    cordon_say("--result: %s", error->message);
    return CORDON_EXIT_FAILURE;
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
