/* cordon rm */
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/command.h"
#include "workspace/lasting.h"
#include "workspace/session.h"
#include "workspace/standby.h"

static const CordonOption options[] = {
    { "yes", 'y', NULL, "Do not ask about unapplied work" },
    { NULL },
};

static gboolean agreed(CordonWorkspace *workspace, GError **error)
{
    /*
     * Asking is no reason to replace a change set that may have been reviewed. Nor to boot a dead
     * machine, which is slow, and may be why it is going.
     */
    gboolean known = cordon_workspace_has_changes(workspace) ||
                     (cordon_workspace_state(workspace) != CORDON_WORKSPACE_INTERRUPTED &&
                      cordon_workspace_refresh(workspace, NULL));
    const char *has = known ? "has" : "may have";

    if ((known && !cordon_workspace_has_changes(workspace)) ||
        cordon_confirm("%s %s changes that were not applied. Remove it?", workspace->name, has))
        return TRUE;
    return cordon_fail(error,
                       "%s %s changes that were not applied; see `cordon diff %s`, or pass --yes",
                       workspace->name, has, workspace->name);
}

static gboolean remove_one(const char *name, gboolean yes, GError **error)
{
    g_autoptr(CordonWorkspace) workspace = cordon_workspace_load(name, error);

    yes |= g_str_equal(name, CORDON_STANDBY_NAME);
    if (workspace == NULL || (!yes && !agreed(workspace, error)))
        return FALSE;
    cordon_autofd int lock = cordon_lasting_seize(workspace, error);
    return lock >= 0 && cordon_workspace_remove(workspace, error);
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
