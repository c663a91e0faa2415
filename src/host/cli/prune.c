/* cordon prune */
#include "client/prune.h"
#include "apply/undo.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/command.h"
#include "image/library.h"
#include "print/print.h"

static const CordonOption options[] = {
    { "all", 'a', NULL, "Also records and unapplied work newer than 30 days" },
    { "yes", 'y', NULL, "Drop unapplied work without asking" },
    { NULL },
};

static gboolean agree(const CordonWorkspace *workspace G_GNUC_UNUSED,
                      const char *work G_GNUC_UNUSED)
{
    return TRUE;
}

static gboolean ask(const CordonWorkspace *workspace, const char *work)
{
    if (cordon_confirm("%s has %s. Drop it?", workspace->name, work))
        return TRUE;
    cordon_say("kept %s, which has %s; --yes drops it", workspace->name, work);
    return FALSE;
}

static int prune(const CordonArgs *args, GError **error)
{
    const CordonPruning how = { .all = cordon_args_has(args, "all"),
                                .agree = cordon_args_has(args, "yes") ? agree : ask };
    guint64 freed;

    if (!cordon_prune(&how, &freed, error))
        return CORDON_EXIT_FAILURE;

    g_autofree char *size = cordon_text_size(freed);
    cordon_say("freed %s", size);
    return 0;
}

const CordonCommand cordon_command_prune = {
    .name = "prune",
    .usage = "[--all] [--yes]",
    .summary = "Delete caches and old records",
    .description = "Deletes cached packs and templates, images and layers that nothing uses, and\n"
                   "the records of workspaces that closed more than 30 days ago. Asks before it\n"
                   "drops work that was not applied, or a conversation. Running and lasting\n"
                   "workspaces are left alone, with the images they need.",
    .examples = "cordon prune\n"
                "cordon prune --all --yes",
    .options = options,
    .run = prune,
};
