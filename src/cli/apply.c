#include "base/json.h"
#include "base/text.h"
#include "cli/gate.h"
#include "cli/pending.h"
#include "workspace/session.h"

static const CordonOption options[] = {
    { "approve", 0, "GLOB", "Also write the held files that match; repeatable" },
    { "skip", 0, "GLOB", "Leave the files that match pending; repeatable" },
    { "markers", 0, NULL, "Write conflict markers where your edits collide" },
    { "branch", 0, NULL, "Commit everything to cordon/NAME and leave the work tree alone" },
    { "json", 0, NULL, "Print the outcome as JSON" },
    { "yes", 'y', NULL, "Accepted for scripts; never approves a held file" },
    { NULL },
};

static gboolean apply(const CordonArgs *args, const char *name, json_t *outcome, GError **error)
{
    g_autoptr(CordonChanges) changes = cordon_changes_load(name, error);
    g_auto(GStrv) approve = cordon_args_values(args, "approve");
    g_auto(GStrv) skip = cordon_args_values(args, "skip");
    const CordonApplyOptions chosen = {
        .approve = (const char *const *)approve,
        .skip = (const char *const *)skip,
        .markers = cordon_args_has(args, "markers"),
        .branch_only = cordon_args_has(args, "branch"),
    };

    return changes != NULL && cordon_gate_apply(changes, &chosen, outcome, error);
}

static int run(const CordonArgs *args, GError **error)
{
    g_autoptr(CordonWorkspace) workspace = cordon_pending_find(args, CORDON_FIND_PENDING, error);
    g_autoptr(json_t) outcome = json_pack("{s:[]}", "applied");

    if (workspace == NULL || !cordon_workspace_refresh_to_apply(workspace, error))
        return -1;
    if (cordon_workspace_has_changes(workspace))
        apply(args, workspace->name, outcome, error);
    else
        cordon_say("%s has no pending changes.", workspace->name);

    int status = cordon_pending_status(error);
    if (status <= 1 && cordon_args_has(args, "json"))
        cordon_json_print(outcome);
    return status;
}

const CordonCommand cordon_command_apply = {
    .name = "apply",
    .usage = "[NAME] [--approve GLOB]... [--skip GLOB]... [--markers] [--branch]",
    .summary = "Write a workspace's changes to the project",
    .description =
        "Writes the pending changes, merged with any edits you made meanwhile, and puts\n"
        "the guest's commits on the branch cordon/NAME. Held files are written only if\n"
        "approved. What is not applied stays pending.\n\n"
        "It is all or nothing, even across a crash. On a conflict nothing changes and\n"
        "the exit status is 1.\n\n"
        "A GLOB is relative to the project. It also matches everything beneath a folder,\n"
        "and * matches a slash.",
    .examples = "cordon apply\n"
                "cordon apply --approve .github/workflows/ci.yml --skip 'docs/*'\n"
                "cordon apply brisk-otter --branch",
    .options = options,
    .max_words = 1,
    .run = run,
};
