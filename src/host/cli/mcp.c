#include "base/error.h"
#include "base/process.h"
#include "cli/command.h"
#include "cli/run.h"
#include "client/disposable.h"
#include "client/load-policy.h"
#include "mcp/server.h"
#include "signals/signals.h"

static gboolean serve(CordonMcp *server, const CordonSession *session, GError **error)
{
    int stop_fd = cordon_signals_catch(error);

    if (stop_fd < 0)
        return FALSE;
    cordon_mcp_serve(server, session, stop_fd);
    cordon_signals_release();
    return TRUE;
}

static gboolean serve_and_stop(const CordonSession *session, CordonExit *exit, gpointer server,
                               GError **error)
{
    return serve(server, session, error) && cordon_disposable_halt(session, exit, error);
}

static int serve_lasting(CordonMcp *server, const CordonArgs *args, GError **error)
{
    if (args->flags->name) {
        cordon_fail(error, "%s keeps the settings it was created with; leave out --%s",
                    args->words[0], args->flags->name);
        return -1;
    }
    g_autoptr(CordonSession) session = cordon_session_open(args->words[0], error);
    return session && serve(server, session, error) ? 0 : -1;
}

static int run(const CordonArgs *args, GError **error)
{
    g_autoptr(CordonMcp) server = cordon_mcp_new();

    if (args->n_words > 0)
        return serve_lasting(server, args, error);

    g_autoptr(CordonPolicy) policy = cordon_load_policy_for_run(args->flags, error);
    if (!policy)
        return -1;
    if (!cordon_mcp_await_client(server))
        return 0;
    return cordon_run_workspace(&(CordonRun){
        .session = { .policy = policy, .project = policy->project },
        .argv = CORDON_STRV("cordon", "mcp"),
        .instead = serve_and_stop,
        .data = server,
    });
}

const CordonCommand cordon_command_mcp = {
    .name = "mcp",
    .usage = "[NAME | OPTIONS]",
    .summary = "Serve a VM to a host program over MCP",
    .description = "A Model Context Protocol server on standard input and output, with tools that\n"
                   "run commands, read and write files and show the diff in a new disposable\n"
                   "workspace, or in the lasting workspace NAME. The options fix the policy: no\n"
                   "tool can grant, apply or approve.",
    .examples = "cordon mcp --allow @npm\ncordon mcp work",
    .settings = cordon_policy_options,
    .max_words = 1,
    .run = run,
};
