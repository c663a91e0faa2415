/* cordon attach, and the process that keeps a detached run meanwhile. */
#include "base/error.h"
#include "cli/attend.h"
#include "cli/command.h"
#include "cli/run.h"
#include "client/events.h"
#include "client/last-output.h"
#include "discover/project.h"
#include "print/print.h"
#include "terminal/terminal.h"

#include <unistd.h>

static int join_kept(const CordonArgs *args, GError **error)
{
    g_autoptr(CordonSession) session = cordon_session_open(args->words[0], error);
    CordonExit exit;

    if (session == NULL)
        return CORDON_EXIT_FAILURE;

    const CordonWorkspace *workspace = cordon_session_workspace(session);
    g_autofree char *here = cordon_run_folder(workspace->project);
    const CordonExec exec = { .argv = args->rest, .cwd = here, .keep = TRUE };

    if (!cordon_event_command(session, args->name, &exec, error) ||
        !cordon_attend_command(session, &exec, &exit, error))
        return CORDON_EXIT_FAILURE;
    if (exit.end == CORDON_END_DETACHED)
        cordon_say("detached from %s", workspace->name);
    if (exit.hung)
        cordon_say("the guest does not respond; `cordon stop %s` keeps its files", workspace->name);
    return exit.status;
}

/* Returns: the status, or -1 with no error if the run has begun to end by itself. */
static int take_over(const char *name, CordonConsoleKind kind, GError **error)
{
    g_autoptr(CordonSession) session = NULL;
    g_autoptr(GError) failure = NULL;
    CordonConsole *console = cordon_console_take(name, kind, &session, &failure);

    if (console != NULL)
        return cordon_run_take_over(session, console);
    if (cordon_error_code(failure) != CORDON_ERROR_NOT_FOUND)
        g_propagate_error(error, g_steal_pointer(&failure));
    return -1;
}

static int attach_to_run(const CordonWorkspace *workspace, GError **error)
{
    if (cordon_workspace_has(workspace, CORDON_LAST_OUTPUT))
        return cordon_last_output_show(workspace, STDOUT_FILENO, error);
    if (!cordon_terminal_available()) {
        cordon_fail(error, "%s is still at work, and attaching to that needs a terminal",
                    workspace->name);
        return -1;
    }

    int status = take_over(workspace->name, CORDON_CONSOLE_TERMINAL, error);
    if (status >= 0 || *error != NULL)
        return status;
    return cordon_last_output_show(workspace, STDOUT_FILENO, error);
}

static gboolean is_detached(const CordonWorkspace *workspace)
{
    return cordon_workspace_has(workspace, CORDON_HANDOVER_SOCKET) &&
           cordon_workspace_state(workspace) == CORDON_WORKSPACE_RUNNING;
}

/* One that is at work is meant before one that has ended; of those, the latest. */
static CordonWorkspace *find_detached(GError **error)
{
    g_autofree char *project = cordon_project_find_root(NULL, error);
    g_autoptr(GPtrArray) list = project != NULL ? cordon_workspace_list(project) : NULL;
    g_autoptr(GString) names = g_string_new(NULL);
    guint count = 0, found = G_MAXUINT;

    for (guint i = 0; list != NULL && i < list->len; i++) {
        const CordonWorkspace *workspace = list->pdata[i];
        gboolean detached = is_detached(workspace);

        if (detached)
            g_string_append_printf(names, "%s%s", count++ > 0 ? ", " : "", workspace->name);
        if (detached || (count == 0 && cordon_workspace_has(workspace, CORDON_LAST_OUTPUT)))
            found = i;
    }
    if (count > 1)
        cordon_fail(error, "several runs of this project are detached (%s); name one", names->str);
    else if (found != G_MAXUINT)
        return g_ptr_array_steal_index(list, found);
    else if (list != NULL)
        cordon_fail(error, "no run of this project is detached; name one of `cordon ls`");
    return NULL;
}

static int attach(const CordonArgs *args, GError **error)
{
    gboolean has_command = args->rest != NULL && args->rest[0] != NULL;

    if (has_command && args->n_words == 0)
        return cordon_fail(error, "name the workspace that is to run the command");

    g_autoptr(CordonWorkspace) workspace =
        args->n_words > 0 ? cordon_workspace_load(args->words[0], error) : find_detached(error);
    if (workspace == NULL)
        return -1;
    return !has_command &&
                   (is_detached(workspace) || cordon_workspace_has(workspace, CORDON_LAST_OUTPUT))
               ? attach_to_run(workspace, error)
               : join_kept(args, error);
}

static int keep_run(const CordonArgs *args, GError **error)
{
    return take_over(args->words[0], CORDON_CONSOLE_UNSEEN, error);
}

const CordonCommand cordon_command_attach = {
    .name = "attach",
    .usage = "[NAME] [-- COMMAND...]",
    .summary = "Go back to a detached agent, or join a workspace's terminal",
    .description =
        "Takes up a run that was detached, by default the project's only one. If it has\n"
        "ended meanwhile, shows the last of its output and exits with its status.\n\n"
        "Otherwise joins the workspace's one kept terminal session. If there is none,\n"
        "starts it with the command or a shell.\n\n"
        "Ctrl-P Ctrl-Q detaches and leaves it running, and so does closing the terminal.",
    .examples = "cordon attach\ncordon attach work",
    .max_words = 1,
    .takes_rest = TRUE,
    .run = attach,
};

const CordonCommand cordon_command_keep_run = {
    .name = CORDON_HANDOVER_COMMAND,
    .usage = "NAME",
    .summary = "Keep a run that is being detached",
    .min_words = 1,
    .max_words = 1,
    .run = keep_run,
};
