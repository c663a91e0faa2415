#include "base/error.h"
#include "cli/gate.h"
#include "cli/pending.h"
#include "cli/pick.h"
#include "client/session-changes.h"
#include "client/session.h"
#include "review/stored.h"

#include <unistd.h>

static const CordonOption options[] = {
    { "yes", 'y', NULL, "Ask nothing: apply every file that is not held" },
    { NULL },
};

static int run(const CordonArgs *args, GError **error)
{
    gboolean yes = cordon_args_has(args, "yes");

    if (!yes && (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))) {
        cordon_fail(error, "review needs a terminal; use `cordon diff` and `cordon apply` instead");
        return -1;
    }

    g_autoptr(CordonWorkspace) workspace = cordon_pending_find(args, CORDON_FIND_PENDING, error);
    g_autoptr(GError) unfinished = NULL;
    if (workspace == NULL)
        return -1;
    cordon_workspace_refresh_to_show(workspace, &unfinished);
    if (!cordon_pending_go_on(workspace, &unfinished, error))
        return -1;

    g_autoptr(CordonChanges) changes = cordon_changes_load(workspace->name, error);
    if (changes == NULL)
        return -1;
    cordon_gate_warn(changes);
    if (yes)
        cordon_gate_apply(changes, &(CordonApplyOptions){ 0 }, NULL, error);
    else
        cordon_pick(changes, STDOUT_FILENO, NULL, error);
    return cordon_pending_finish(&unfinished, error);
}

const CordonCommand cordon_command_review = {
    .name = "review",
    .usage = "[NAME]",
    .summary = "Go through the changes file by file",
    .description = "Shows each pending file and asks whether to apply it. Held files come first,\n"
                   "each with its reason, and must be approved one by one. What you chose is\n"
                   "applied after the last question; the rest stays pending.",
    .examples = "cordon review\n"
                "cordon review brisk-otter",
    .options = options,
    .max_words = 1,
    .run = run,
};
