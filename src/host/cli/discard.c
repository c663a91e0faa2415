#include "base/error.h"
#include "base/json.h"
#include "cli/pending.h"
#include "cli/result.h"
#include "client/removal.h"
#include "print/print.h"
#include "review/stored.h"

#include <unistd.h>

static const CordonOption options[] = {
    { "yes", 'y', NULL, "Do not ask first" },
    { "json", 0, NULL, "Print what was dropped as JSON" },
    { NULL },
};

static gboolean discard(const CordonWorkspace *workspace, gboolean confirmed, GError **error)
{
    if (!cordon_removal_check_discard(workspace, error))
        return FALSE;
    if (!confirmed && !cordon_confirm("Discard the changes of %s for good?", workspace->name))
        return cordon_fail(error, "nothing was discarded");
    return cordon_removal_discard(workspace, error);
}

static int run(const CordonArgs *args, GError **error)
{
    g_autoptr(CordonWorkspace) workspace = cordon_pending_find(args, CORDON_FIND_PENDING, error);
    /* It asks only where it had to guess which changes are meant, and someone can answer. */
    gboolean confirmed = cordon_args_has(args, "yes") || args->n_words > 0 || !isatty(STDIN_FILENO);

    if (workspace == NULL)
        return -1;
    /* A set that is too damaged to load can be discarded all the same. */
    g_autoptr(CordonChanges) changes = cordon_changes_load(workspace->name, NULL);
    CordonTotals totals = changes ? cordon_changes_totals(changes, TRUE) : (CordonTotals){ 0 };
    g_autoptr(json_t) outcome = json_pack(
        "{ss si si sb}", "name", workspace->name, "files", totals.files, "commits", totals.commits,
        "disk", cordon_workspace_state(workspace) == CORDON_WORKSPACE_INTERRUPTED);

    if (!discard(workspace, confirmed, error))
        return -1;
    if (cordon_args_has(args, "json"))
        cordon_result_print(outcome);
    return 0;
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
