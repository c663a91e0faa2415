/* cordon rm */
#include "base/error.h"
#include "cli/command.h"
#include "cli/gate.h"
#include "client/removal.h"
#include "client/standby.h"
#include "print/print.h"
#include "review/kept.h"

#include <unistd.h>

static const CordonOption options[] = {
    { "yes", 'y', NULL, "Do not ask about unapplied work" },
    { NULL },
};

/* Ignored files are mostly build output, so they stop no script: only a person is asked. */
static CordonVerdict decide_on_spares(const CordonWorkspace *workspace, GError **error)
{
    g_autoptr(GPtrArray) paths =
        cordon_kept_list_unfetched(workspace->name, workspace->project, error);

    if (paths == NULL)
        return CORDON_VERDICT_INCOMPLETE;
    if (paths->len == 0)
        return CORDON_VERDICT_COMPLETE;

    g_autofree char *names = cordon_gate_join(paths);
    cordon_say("Left behind in %s, and removed with it: %s", workspace->name, names);
    if (!isatty(STDIN_FILENO) || !isatty(STDERR_FILENO) || cordon_confirm("Remove it?"))
        return CORDON_VERDICT_COMPLETE;
    cordon_fail(error, "%s is still there; `cordon apply %s --out PATH` writes such a file",
                workspace->name, workspace->name);
    return CORDON_VERDICT_INCOMPLETE;
}

static CordonVerdict decide(CordonWorkspace *workspace, GError **error)
{
    CordonLoss loss = cordon_removal_assess(workspace);
    gboolean only_patches = loss == CORDON_LOSS_PATCHES;
    const char *has = loss == CORDON_LOSS_UNKNOWN ? "may have" : "has";
    const char *what = only_patches ? "commits, kept as patches," : "changes";

    if (loss == CORDON_LOSS_SPARES)
        return decide_on_spares(workspace, error);
    if (cordon_confirm("%s %s %s that were not applied. Remove it?", workspace->name, has, what))
        return CORDON_VERDICT_DROPPED;
    cordon_fail(error, "%s %s %s that were not applied; see `cordon diff %s%s`, or pass --yes",
                workspace->name, has, what, workspace->name, only_patches ? " --commits" : "");
    return CORDON_VERDICT_INCOMPLETE;
}

static gboolean remove_one(const char *name, gboolean yes, GError **error)
{
    g_autoptr(CordonWorkspace) workspace = cordon_workspace_load(name, error);

    if (workspace == NULL || !cordon_workspace_check_here(workspace, error))
        return FALSE;
    yes |= cordon_is_standby(workspace);

    CordonVerdict verdict = yes ? CORDON_VERDICT_DROPPED : decide(workspace, error);
    return verdict != CORDON_VERDICT_INCOMPLETE && cordon_removal_remove(workspace, verdict, error);
}

static int rm(const CordonArgs *args, GError **error)
{
    for (guint i = 0; i < args->n_words; i++)
        if (!remove_one(args->words[i], cordon_args_has(args, "yes"), error))
            return CORDON_EXIT_FAILURE;
    return 0;
}

const CordonCommand cordon_command_rm = {
    .name = "rm",
    .usage = "NAME... [--yes]",
    .summary = "Delete a workspace",
    .description = "Ends the workspace if it is running, and deletes its disk, snapshots, changes\n"
                   "and record. Asks first if it has work that was not applied.",
    .examples = "cordon rm work",
    .options = options,
    .min_words = 1,
    .max_words = G_MAXUINT,
    .run = rm,
};
