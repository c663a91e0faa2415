/* cordon stop and cordon start */
#include "base/error.h"
#include "cli/command.h"
#include "cli/live.h"
#include "client/keeper.h"
#include "client/lasting.h"
#include "client/session-changes.h"
#include "client/session.h"
#include "client/standby.h"
#include "control/control.h"
#include "policy/units.h"
#include "print/print.h"

static const CordonOption stop_options[] = {
    { "wait", 0, "T", "How long the guest has to get ready (default 20s)" },
    { NULL },
};

static int stop(const CordonArgs *args, GError **error)
{
    const char *wait = cordon_args_value(args, "wait");
    g_autoptr(CordonWorkspace) workspace = cordon_workspace_load(args->words[0], error);
    guint64 seconds = 20;
    gboolean saved;

    if (workspace == NULL || (wait != NULL && !cordon_duration_parse(wait, &seconds, error)))
        return CORDON_EXIT_FAILURE;
    if (cordon_control_await(workspace) == CORDON_WORKSPACE_STOPPED)
        return 0;
    cordon_workspace_glance(workspace);
    if (!cordon_lasting_stop(workspace, (gint64)seconds * 1000, &saved, error))
        return CORDON_EXIT_FAILURE;
    if (cordon_is_standby(workspace))
        return 0;
    if (!workspace->lasting)
        cordon_say("%s was ended; `cordon diff %s` recovers its changes", workspace->name,
                   workspace->name);
    else if (!saved)
        cordon_say("%s was stopped without its memory: files are kept, processes are gone",
                   workspace->name);
    return 0;
}

static int start(const CordonArgs *args, GError **error)
{
    g_autoptr(CordonWorkspace) workspace = cordon_lasting_load(args->words[0], error);

    if (workspace == NULL)
        return CORDON_EXIT_FAILURE;
    gboolean running = cordon_control_await(workspace) == CORDON_WORKSPACE_RUNNING;
    g_autoptr(CordonSession) session =
        running ? cordon_session_open_now(workspace->name, error)
                : cordon_session_resume(workspace->name, cordon_args_has(args, "boot"), error);
    if (session == NULL ||
        (!running && cordon_keeper_is_wanted(session) && !cordon_live_keep(workspace->name, error)))
        return CORDON_EXIT_FAILURE;
    return 0;
}

const CordonCommand cordon_command_stop = {
    .name = "stop",
    .usage = "NAME [--wait T]",
    .summary = "Hibernate a workspace",
    .description = "Saves the workspace's memory and ends its VM. A guest that does not answer is\n"
                   "ended anyway, and keeps its files but not its processes. A `cordon run` in\n"
                   "progress is ended in the same way, and its changes can be recovered.",
    .examples = "cordon stop work",
    .options = stop_options,
    .min_words = 1,
    .max_words = 1,
    .run = stop,
};

const CordonCommand cordon_command_start = {
    .name = "start",
    .usage = "NAME [--boot]",
    .summary = "Resume a stopped workspace",
    .description = "Processes carry on where they were. If QEMU will not load the memory, that is\n"
                   "kept as a snapshot, and the workspace boots from its disk with its files\n"
                   "intact. Secrets are read again.",
    .examples = "cordon start work",
    .options =
        (const CordonOption[]){
            { "boot", 0, NULL, "Boot from the disk, keeping the memory as a snapshot" }, { NULL } },
    .min_words = 1,
    .max_words = 1,
    .run = start,
};
