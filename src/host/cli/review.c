#include "base/error.h"
#include "cli/gate.h"
#include "cli/pending.h"
#include "cli/pick.h"
#include "client/session-changes.h"
#include "client/session.h"
#include "review/stored.h"

#include <unistd.h>

static const CordonOption options[] = {
    { "patch", 'p', NULL, "Ask about each hunk, as `git add -p` does" },
    { "yes", 'y', NULL, "Ask nothing: apply every file that is not held" },
    { NULL },
};

static int run(const CordonArgs *args, GError **error)
{
    gboolean yes = cordon_args_has(args, "yes");

    if (yes && cordon_args_has(args, "patch")) {
        cordon_fail(error, "--patch asks about each hunk and --yes asks nothing; give one of them");
        return -1;
    }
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
    else if (cordon_args_has(args, "patch"))
        cordon_pick_by_hunk(changes, STDOUT_FILENO, error);
    else
        cordon_pick(changes, STDOUT_FILENO, NULL, error);
    return cordon_pending_finish(&unfinished, error);
}

const CordonCommand cordon_command_review = {
    .name = "review",
    .usage = "[NAME] [-p]",
    .summary = "Go through the changes by file or by hunk",
    .description = "Shows each pending file and asks whether to apply it, or to split it into\n"
                   "hunks. Held files come first, with one question for all that share a reason.\n"
                   "What you chose is applied after the last question; the rest stays pending.",
    .examples = "cordon review\n"
                "cordon review brisk-otter -p",
    .options = options,
    .max_words = 1,
    .run = run,
};
