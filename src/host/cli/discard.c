#include "base/error.h"
#include "base/file.h"
#include "cli/gate.h"
#include "cli/pending.h"
#include "print/print.h"

#include <unistd.h>

static const CordonOption options[] = {
    { "yes", 'y', NULL, "Do not ask first" },
    { NULL },
};

static gboolean discard(const CordonWorkspace *workspace, gboolean confirmed, GError **error)
{
    CordonWorkspaceState state = cordon_workspace_state(workspace);
    const char *name = workspace->name;

    if (state == CORDON_WORKSPACE_RUNNING && !workspace->lasting)
        return cordon_fail(error, "%s is still running; end its command first", name);
    if (workspace->lasting)
        return cordon_fail(
            error,
            "the changes of %s live on its disk; `cordon rollback` or `cordon rm %s` drops them",
            name, name);
    if (state == CORDON_WORKSPACE_CLOSED && !cordon_workspace_has_changes(workspace))
        return cordon_fail(error, "%s has no pending changes", name);
    if (!confirmed && !cordon_confirm("Discard the changes of %s for good?", name))
        return cordon_fail(error, "nothing was discarded");

    cordon_autofd int lock = cordon_workspace_lock(workspace, error);
    return lock >= 0 && cordon_workspace_drop_machine(workspace, CORDON_VERDICT_DROPPED, error) &&
           cordon_gate_discard(workspace, error);
}

static int run(const CordonArgs *args, GError **error)
{
    g_autoptr(CordonWorkspace) workspace = cordon_pending_find(args, CORDON_FIND_PENDING, error);
    /* It asks only where it had to guess which changes are meant, and someone can answer. */
    gboolean confirmed = cordon_args_has(args, "yes") || args->n_words > 0 || !isatty(STDIN_FILENO);

    return workspace != NULL && discard(workspace, confirmed, error) ? 0 : -1;
}

const CordonCommand cordon_command_discard = {
    .name = "discard",
    .usage = "[NAME]",
    .summary = "Drop a pending change set",
    .description = "Deletes the changes of a run that has ended, and the disk of one that was\n"
                   "interrupted. Its record stays. Without a NAME, on a terminal, it asks first.",
    .examples = "cordon discard\n"
                "cordon discard brisk-otter",
    .options = options,
    .max_words = 1,
    .run = run,
};
