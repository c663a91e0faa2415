/* cordon run */
#include "cli/run.h"

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "cli/closing.h"
#include "cli/command.h"
#include "client/continue.h"
#include "client/conversation.h"
#include "client/refusals.h"
#include "client/session-changes.h"
#include "client/session-exec.h"
#include "client/start.h"
#include "discover/project.h"
#include "print/print.h"
#include "project/hide.h"
#include "store/record.h"
#include "terminal/interact.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    RESULT_VERSION = 1,
    PENDING_NAMED = 3
};

CordonPolicy *cordon_run_load_policy(const CordonFlag *flags, const CordonFlag *profile,
                                     GError **error)
{
    g_autofree char *project = cordon_project_find_root(NULL, error);
    CordonPolicy *policy =
        project != NULL ? cordon_policy_load(flags, project, profile, error) : NULL;

    if (policy != NULL && !cordon_hide_check(policy, error))
        g_clear_pointer(&policy, cordon_policy_free);
    for (guint i = 0; policy != NULL && i < policy->notices->len; i++)
        cordon_say("%s", (const char *)policy->notices->pdata[i]);
    if (policy != NULL && !cordon_continue_prepare(policy, NULL, error))
        g_clear_pointer(&policy, cordon_policy_free);
    return policy;
}

char *cordon_run_folder(const char *project)
{
    g_autofree char *here = getcwd(NULL, 0);

    if (project == NULL || here == NULL || !g_str_has_prefix(here, project) ||
        here[strlen(project)] != '/')
        return NULL;
    return g_steal_pointer(&here);
}

void cordon_run_record_start(const CordonSession *session, const char *const *argv)
{
    const CordonWorkspace *workspace = cordon_session_workspace(session);
    json_t *machine = json_object_get(workspace->facts, "machine");

    cordon_record_add(workspace->dir, "start",
                      json_pack("{so so sO so}", "command", cordon_json_from_strv(argv), "project",
                                cordon_json_from_bytes(workspace->project), "accelerator",
                                json_object_get(machine, "accelerator"), "policy",
                                cordon_policy_describe(cordon_session_policy(session))),
                      NULL);
}

static void mention_pending(const CordonWorkspace *own)
{
    g_autoptr(GPtrArray) list = cordon_workspace_list_unapplied(own->project);
    g_autoptr(GString) names = g_string_new(NULL);
    guint count = 0;

    for (guint i = list->len; i-- > 0;) {
        const CordonWorkspace *other = list->pdata[i];
        if (!g_str_equal(other->name, own->name) && ++count <= PENDING_NAMED)
            g_string_append_printf(names, "%s%s", count > 1 ? ", " : "", other->name);
    }
    if (count > PENDING_NAMED)
        g_string_append_printf(names, " and %u more", count - PENDING_NAMED);
    if (count > 0)
        cordon_say(
            "this run starts without the pending changes of %s; see `cordon ls`, or use --continue",
            names->str);
}

static gboolean run_command(const CordonRun *run, CordonSession *session, CordonExit *exit,
                            GError **error)
{
    g_autofree char *folder = cordon_run_folder(run->session.project);
    CordonExec exec = { .argv = run->argv, .env = run->env, .cwd = folder, .last = TRUE };

    cordon_run_record_start(session, run->argv);
    if (run->before != NULL && !run->before(session, run->data, error))
        return FALSE;
    return run->instead != NULL ? run->instead(session, exit, error)
                                : cordon_terminal_interact(session, &exec, exit, error);
}

/* Sets @changes to what was collected, which may be something even if the verdict is incomplete. */
static CordonVerdict collect(const CordonSession *session, const CordonExit *exit,
                             CordonChanges **changes, GError **error)
{
    const CordonWorkspace *workspace = cordon_session_workspace(session);
    gboolean whole = TRUE;

    if (workspace->project != NULL &&
        (!exit->untouched || cordon_workspace_has_changes(workspace))) {
        *changes = cordon_session_collect(session, error);
        whole = *changes != NULL && ((*changes)->incomplete == NULL ||
                                     cordon_fail(error, "%s", (*changes)->incomplete));
    }
    whole = cordon_conversation_keep(session, whole ? error : NULL) && whole;
    if (whole)
        return CORDON_VERDICT_COMPLETE;
    if (!cordon_session_policy(session)->discard)
        return CORDON_VERDICT_INCOMPLETE;
    cordon_say("%s", (*error)->message);
    g_clear_error(error);
    return CORDON_VERDICT_DROPPED;
}

/* A command that is refused can exit before the news of a spent budget has reached this process. */
static void notice_budget(json_t *network, CordonExit *exit, json_t *result)
{
    const char *spent = cordon_json_string(network, "spent");

    if (spent == NULL || (exit->end != CORDON_END_EXIT && exit->end != CORDON_END_SIGNAL))
        return;
    cordon_say("%s", spent);
    *exit = (CordonExit){ .end = CORDON_END_BUDGET, .status = CORDON_EXIT_BUDGET };
    json_object_update_new(result, json_pack("{ss sn}", "ended", "budget", "status"));
}

static gboolean close_and_ask(CordonSession *session, CordonExit *exit, json_t *result,
                              GError **error)
{
    const CordonPolicy *policy = cordon_session_policy(session);
    g_autoptr(CordonChanges) changes = NULL;
    CordonVerdict verdict = collect(session, exit, &changes, error);
    gboolean whole = verdict != CORDON_VERDICT_INCOMPLETE;
    g_autoptr(json_t) status = cordon_session_end(session, exit, verdict, whole ? error : NULL);

    if (status == NULL || (!whole && changes == NULL))
        return FALSE;

    json_t *network = json_object_get(status, "network");
    notice_budget(network, exit, result);
    json_object_set(result, "network", network);
    json_object_set_new(result, "tokens", json_integer(cordon_json_int(network, "tokens")));
    cordon_refusals_show(network);

    const CordonClosing closing = {
        .workspace = cordon_session_workspace(session),
        .changes = changes,
        .whole = whole,
        .refused = (guint)cordon_json_int(network, "refused"),
        .answer = policy->apply     ? CORDON_ANSWER_APPLY
                  : policy->discard ? CORDON_ANSWER_DISCARD
                                    : CORDON_ANSWER_ASK,
    };
    return cordon_closing(&closing, result, whole ? error : NULL) && whole;
}

/* Returns: the command's status, or -1. */
static int live(const CordonRun *run, json_t *result, GError **error)
{
    g_autoptr(CordonSession) session = cordon_session_start(&run->session, error);
    CordonExit exit;

    if (session == NULL)
        return -1;
    const CordonWorkspace *workspace = cordon_session_workspace(session);
    json_object_set_new(result, "name", json_string(workspace->name));
    json_object_set(result, "accelerator",
                    json_object_get(json_object_get(workspace->facts, "machine"), "accelerator"));
    if (workspace->project != NULL)
        mention_pending(workspace);
    if (run->session.policy->continue_run ? !cordon_continue_restore(session, error)
                                          : !cordon_conversation_prepare(session, error)) {
        cordon_session_close(session, NULL);
        return -1;
    }

    if (!run_command(run, session, &exit, error))
        return -1;
    json_object_set_new(result, "ended", json_string(cordon_end_name(exit.end)));
    if (exit.end != CORDON_END_TIMEOUT && exit.end != CORDON_END_BUDGET)
        json_object_set_new(result, "status", json_integer(exit.status));
    if (exit.hung) {
        cordon_fail(error, "the guest stopped responding");
        return -1;
    }
    return close_and_ask(session, &exit, result, error) ? exit.status : -1;
}

static void say_failure(const char *name, GError **error)
{
    g_autoptr(CordonWorkspace) workspace = name != NULL ? cordon_workspace_load(name, NULL) : NULL;

    if (workspace != NULL && cordon_workspace_state(workspace) == CORDON_WORKSPACE_INTERRUPTED)
        cordon_workspace_explain_incomplete(name, error);
    cordon_say("%s", (*error)->message);
}

static gboolean is_stream(const char *path)
{
    return g_strv_contains((const char *[]){ "/dev/stdout", "/dev/stderr", "/dev/null", NULL },
                           path) ||
           g_str_has_prefix(path, "/dev/fd/");
}

/* A file is replaced, never followed: the path may be in the project. A stream is written to. */
static gboolean save_result(const char *path, json_t *result, GError **error)
{
    if (!is_stream(path))
        return cordon_json_save(path, result, RESULT_VERSION, error);

    cordon_autofd int fd = open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
    json_object_set_new(result, "version", json_integer(RESULT_VERSION));
    return (fd >= 0 && json_dumpfd(result, fd, JSON_ENSURE_ASCII) == 0 &&
            cordon_write_all(fd, "\n", 1)) ||
           cordon_fail_errno(error, "cannot write %s", path);
}

static gboolean write_result(const char *path, json_t *result)
{
    g_autoptr(GError) error = NULL;

    if (path == NULL || save_result(path, result, &error))
        return TRUE;
    cordon_say("--result: %s", error->message);
    return FALSE;
}

int cordon_run_workspace(const CordonRun *run)
{
    const char *result_path = run->session.policy->result;
    g_autofree char *result_folder = result_path != NULL ? g_path_get_dirname(result_path) : NULL;
    g_autoptr(json_t) result = json_pack("{sn ss sn sn si}", "name", "ended", "error", "status",
                                         "accelerator", "tokens", 0);
    g_autoptr(GError) error = NULL;

    if (result_folder != NULL && !is_stream(result_path) && access(result_folder, W_OK) < 0) {
        cordon_fail_errno(&error, "--result: cannot write in %s", result_folder);
        cordon_say("%s", error->message);
        return CORDON_EXIT_FAILURE;
    }
    int status = live(run, result, &error);
    if (status < 0) {
        status = CORDON_EXIT_FAILURE;
        say_failure(cordon_json_string(result, "name"), &error);
        json_object_set_new(result, "error", cordon_json_from_bytes(error->message));
    }
    json_object_set_new(result, "exit_status", json_integer(status));
    return write_result(result_path, result) ? status : CORDON_EXIT_FAILURE;
}

static int run(const CordonArgs *args, GError **error)
{
    g_autoptr(CordonPolicy) policy = cordon_run_load_policy(args->flags, NULL, error);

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
        "is kept for review: nothing is written to the project until you apply it.\n\n"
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
