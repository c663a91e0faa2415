#include "batch/attempt.h"

#include "agent/agent.h"
#include "agent/comfort.h"
#include "agent/install.h"
#include "agent/login.h"
#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/host.h"
#include "base/process.h"
#include "batch/export.h"
#include "batch/log.h"
#include "batch/results.h"
#include "client/disposable.h"
#include "client/events.h"
#include "client/load-policy.h"
#include "client/start-commands.h"
#include "client/start.h"

#include <fcntl.h>

enum {
    OUTPUT_LIMIT = 32 << 20
};

typedef struct {
    const CordonBatchOrder *order;
    CordonBatchTerms terms;
    char *name;    /* of its workspace */
    char *draft;   /* of its results */
    char *scratch; /* (nullable) the folder for its disk */
    json_t *result;
    CordonExit exit;
    CordonOutcome outcome;
    gboolean finished; /* the command and its check have had their turn */
    gboolean check_failed;
} Attempt;

static void attempt_clear(Attempt *attempt)
{
    cordon_batch_terms_clear(&attempt->terms);
    cordon_outcome_clear(&attempt->outcome);
    json_decref(attempt->result);
    g_free(attempt->name);
    g_free(attempt->draft);
    g_free(attempt->scratch);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Attempt, attempt_clear)

static gboolean is_success(const CordonExit *exit)
{
    return exit->end == CORDON_END_EXIT && exit->status == 0;
}

static gboolean store(const Attempt *attempt, const char *prefix, const char *name, GBytes *bytes,
                      GError **error)
{
    g_autofree char *path = g_strconcat(attempt->draft, "/", prefix, name, NULL);

    return cordon_write_unsynced(path, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes),
                                 error);
}

/* Its output goes to files whose names start with @prefix, and how it ended into @outcome. */
static gboolean run(const Attempt *attempt, const CordonSession *session, CordonExec exec,
                    const char *prefix, json_t *outcome, CordonExit *exit, GError **error)
{
    g_auto(CordonCapture) capture = { 0 };

    exec.cwd = attempt->order->folder;
    exec.last = TRUE;
    if (!cordon_session_capture(session, &exec, NULL, OUTPUT_LIMIT, &capture, error))
        return FALSE;
    *exit = capture.exit;
    cordon_exit_note(outcome, exit);
    json_object_set_new(outcome, "truncated", json_boolean(capture.truncated));
    return store(attempt, prefix, "stdout", capture.out, error) &&
           store(attempt, prefix, "stderr", capture.err, error);
}

static gboolean run_check(const CordonSession *session, gpointer data, GError **error)
{
    Attempt *attempt = data;
    const CordonExec exec = { .argv = (const char *const *)attempt->order->task->check };
    CordonExit exit = { 0 };

    if (exec.argv[0] == NULL || attempt->exit.end > CORDON_END_SIGNAL)
        return TRUE;

    g_autoptr(json_t) outcome = json_object();
    attempt->finished = run(attempt, session, exec, "check.", outcome, &exit, error);
    attempt->check_failed = !is_success(&exit);
    if (attempt->finished)
        json_object_set(attempt->result, "check", outcome);
    return attempt->finished;
}

static gboolean see_through(Attempt *attempt, CordonSession *session, CordonExec exec,
                            GError **error)
{
    if (!run(attempt, session, exec, "", attempt->result, &attempt->exit, error))
        return FALSE;
    attempt->finished = TRUE;

    gboolean whole = cordon_disposable_finish_after(session, &attempt->exit, run_check, attempt,
                                                    &attempt->outcome, error);
    cordon_exit_note(attempt->result, &attempt->exit);
    return whole;
}

static CordonSession *start(const Attempt *attempt, CordonSessionSpec spec,
                            const char *const *shown, GError **error)
{
    spec.policy = attempt->terms.policy;
    spec.project = spec.policy->project;
    spec.name = attempt->name;
    spec.scratch = attempt->scratch;
    cordon_load_policy_tell(spec.policy);

    g_autoptr(CordonSession) session = cordon_session_start(&spec, error);
    if (session == NULL)
        return NULL;

    const json_t *machine = json_object_get(cordon_session_workspace(session)->facts, "machine");
    json_object_set(attempt->result, "accelerator", json_object_get(machine, "accelerator"));
    cordon_event_start(session, shown);
    return cordon_start_commands_begin(session, error) ? g_steal_pointer(&session) : NULL;
}

static gboolean run_command(Attempt *attempt, GError **error)
{
    const char *const *argv = (const char *const *)attempt->order->task->words;
    g_autoptr(CordonSession) session = start(attempt, (CordonSessionSpec){ 0 }, argv, error);

    return session != NULL && see_through(attempt, session, (CordonExec){ .argv = argv }, error);
}

static GStrv as_typed(const CordonBatchTask *task)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();

    g_strv_builder_add_many(words, "cordon", task->agent, "--", NULL);
    g_strv_builder_addv(words, (const char **)task->words);
    return g_strv_builder_end(words);
}

static gboolean run_agent(Attempt *attempt, GError **error)
{
    const CordonBatchTerms *terms = &attempt->terms;
    const CordonProfile *profile = terms->profile;
    const CordonAccess *access = terms->access;
    gboolean uses_login = access != NULL && access == profile->login;
    g_autoptr(CordonKit) kit = cordon_comfort_pack(profile, access, terms->policy, error);
    g_auto(GStrv) env =
        kit != NULL ? cordon_agent_environment(profile, access, terms->policy, error) : NULL;
    g_autoptr(CordonImage) image =
        env != NULL ? cordon_agent_image(profile, terms->policy, error) : NULL;
    g_autoptr(CordonLogin) login =
        image != NULL && uses_login ? cordon_login_open(profile, terms->flags, error) : NULL;

    if (image == NULL || (uses_login && login == NULL))
        return FALSE;

    const CordonSessionSpec spec = { .image = image,
                                     .login = uses_login ? cordon_login_for_gateway(login) : NULL,
                                     .agent = profile->name,
                                     .conversation = (const char *const *)profile->history };
    g_auto(GStrv) typed = as_typed(attempt->order->task);
    g_auto(GStrv) argv = cordon_agent_command(profile, access, profile->start,
                                              (const char *const *)attempt->order->task->words);
    const CordonExec exec = { .argv = (const char *const *)argv, .env = (const char *const *)env };
    g_autoptr(CordonSession) session = start(attempt, spec, (const char *const *)typed, error);

    return session != NULL && cordon_comfort_copy(kit, session, error) &&
           (!uses_login || cordon_login_hand_over(login, session, error)) &&
           see_through(attempt, session, exec, error);
}

/* A task whose disk is lost with its node runs again, so the disk need not cross the network. */
static gboolean make_scratch(Attempt *attempt, GError **error)
{
    g_autofree char *state = cordon_dir_path(CORDON_DIR_STATE, NULL);
    const char *chosen = g_getenv("TMPDIR");
    const char *parent = chosen != NULL && g_path_is_absolute(chosen) ? chosen : "/var/tmp";

    if (!attempt->order->on_cluster && !cordon_is_shared(state))
        return TRUE;

    g_autofree char *folder = g_build_filename(parent, "cordon-XXXXXX", NULL);
    if (g_mkdtemp(folder) == NULL)
        return cordon_fail_errno(error, "cannot make a disk in %s; set TMPDIR to a local folder",
                                 parent);
    attempt->scratch = g_steal_pointer(&folder);
    return TRUE;
}

static gboolean work(Attempt *attempt, GError **error)
{
    if (!cordon_batch_terms_load(&attempt->terms, attempt->order, error) ||
        !make_scratch(attempt, error))
        return FALSE;
    return attempt->terms.profile != NULL ? run_agent(attempt, error) : run_command(attempt, error);
}

/* Returns: whether the workspace has to stay, for work that is not in the results. */
static gboolean take_out(const Attempt *attempt, const CordonWorkspace *workspace, GError **error)
{
    const CordonChanges *changes = attempt->outcome.changes;
    gboolean has_disk = !cordon_workspace_lacks(workspace, CORDON_MARK_USED);
    gboolean wanted = !attempt->terms.discard || !attempt->finished;
    gboolean recalled = !has_disk || !wanted || cordon_workspace_recall_disk(workspace, error);

    return !cordon_batch_export(workspace, changes, attempt->draft, recalled ? error : NULL) ||
           (wanted && (has_disk || !cordon_batch_export_is_whole(changes)));
}

/* So that a script finds the same files for every task. */
static gboolean fill_gaps(const char *draft, GError **error)
{
    for (const char *const *name = CORDON_STRV("stdout", "stderr", "changes.patch", "record.jsonl");
         *name != NULL; name++) {
        g_autofree char *path = g_build_filename(draft, *name, NULL);

        if (cordon_is_missing(path) && !cordon_write_unsynced(path, "", 0, error))
            return FALSE;
    }
    return TRUE;
}

/* Takes @failure (nullable). */
static void conclude(Attempt *attempt, GError *failure)
{
    g_autoptr(CordonWorkspace) workspace = cordon_workspace_load(attempt->name, NULL);
    g_autoptr(GError) error = failure;
    json_t *network = attempt->outcome.network;
    gboolean kept =
        workspace != NULL && take_out(attempt, workspace, error == NULL ? &error : NULL);

    if (attempt->scratch != NULL && !kept)
        cordon_remove_tree(attempt->scratch, NULL);
    if (error != NULL && kept)
        cordon_disposable_explain(attempt->name, &error);
    if (!attempt->finished)
        json_object_set_new(attempt->result, "ended", json_string("error"));
    json_object_update_new(
        attempt->result,
        json_pack("{sb sb si so ss? sI sO? so}", "finished", attempt->finished, "passed",
                  error == NULL && is_success(&attempt->exit) && !attempt->check_failed,
                  "exit_status", error != NULL ? CORDON_EXIT_FAILURE : attempt->exit.status,
                  "error", cordon_json_from_bytes(error != NULL ? error->message : NULL),
                  "workspace", kept ? attempt->name : NULL, "tokens",
                  (json_int_t)cordon_json_int(network, "tokens"), "network", network, "changes",
                  cordon_batch_describe_changes(attempt->outcome.changes)));
}

static json_t *result_new(const CordonBatchOrder *order)
{
    g_autofree char *digest = cordon_batch_task_digest(order->task, order->folder);
    g_autofree char *host = cordon_this_host_name();

    return json_pack("{ss ss ss sn sn sn sn sb}", "name", order->task->name, "digest", digest,
                     "host", host, "ended", "status", "check", "accelerator", "truncated", FALSE);
}

static gboolean try(const CordonBatchOrder *order, GError **error)
{
    g_auto(Attempt) attempt = { .order = order, .result = result_new(order) };
    gint64 began = g_get_monotonic_time();
    GError *failure = NULL;

    attempt.name = cordon_results_begin(order->results, order->task->name, &attempt.draft, error);
    CordonBatchLog *log = attempt.name != NULL ? cordon_batch_log_begin(error) : NULL;
    if (log == NULL)
        return FALSE;
    work(&attempt, &failure);
    conclude(&attempt, failure);
    json_object_set_new(attempt.result, "seconds",
                        json_real((double)(g_get_monotonic_time() - began) / G_USEC_PER_SEC));

    g_autoptr(GBytes) steps = cordon_batch_log_end(log, attempt.result);
    return (g_bytes_get_size(steps) == 0 || store(&attempt, "", "setup.log", steps, error)) &&
           fill_gaps(attempt.draft, error) &&
           cordon_results_publish(order->results, order->task->name, attempt.draft, attempt.result,
                                  error);
}

gboolean cordon_batch_attempt(const CordonBatchOrder *order, GError **error)
{
    if (!cordon_results_has(order->results, order->task->name) && !try(order, error))
        return FALSE;
    g_strfreev(cordon_results_sweep(order->results, order->task->name));
    return TRUE;
}
