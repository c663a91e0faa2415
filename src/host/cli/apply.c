#include "base/error.h"
#include "base/json.h"
#include "base/path.h"
#include "cli/gate.h"
#include "cli/pending.h"
#include "client/session-changes.h"
#include "client/session.h"
#include "print/print.h"
#include "review/kept.h"
#include "review/stored.h"
#include <string.h>

static const CordonOption options[] = {
    { "approve", 0, "GLOB", "Also write the held files that match; repeatable" },
    { "skip", 0, "GLOB", "Leave the files that match pending; repeatable" },
    { "out", 0, "PATH", "Also write this file or folder that was left behind; repeatable" },
    { "markers", 0, NULL, "Write conflict markers where your edits collide" },
    { "branch", 0, NULL, "Commit everything to cordon/NAME and leave the work tree alone" },
    { "json", 0, NULL, "Print the outcome as JSON" },
    { "yes", 'y', NULL, "Accepted for scripts; never approves a held file" },
    { NULL },
};

/* Naming a file is approval enough. In a folder, the guest chose the names. */
static gboolean bring_back(const CordonWorkspace *workspace, const char *out,
                           const CordonApplyOptions *chosen, GError **error)
{
    g_autofree char *full = g_canonicalize_filename(out, workspace->project);
    gsize top = strlen(workspace->project);

    if (!cordon_path_is_within(full, workspace->project))
        return cordon_fail(error, "--out %s is outside the project", out);

    CordonSparesWanted wanted = { full + top + (full[top] == '/'), chosen->approve, chosen->skip };
    if (!cordon_kept_bring_back(workspace->name, workspace->project, &wanted, error))
        return FALSE;
    if (wanted.plain)
        g_hash_table_add(chosen->named, g_strdup(wanted.path));
    if (!wanted.whole)
        cordon_say("only part of %s was kept, as it was large; `cordon run --out` brings it all",
                   out);
    return TRUE;
}

static gboolean apply(const CordonArgs *args, const CordonWorkspace *workspace, json_t *outcome,
                      GError **error)
{
    g_auto(GStrv) approve = cordon_args_values(args, "approve");
    g_auto(GStrv) skip = cordon_args_values(args, "skip");
    g_auto(GStrv) out = cordon_args_values(args, "out");
    g_autoptr(GHashTable) named = cordon_change_path_table(NULL);
    const CordonApplyOptions chosen = {
        .approve = (const char *const *)approve,
        .skip = (const char *const *)skip,
        .named = named,
        .markers = cordon_args_has(args, "markers"),
        .branch_only = cordon_args_has(args, "branch"),
    };

    for (char **path = out; workspace->project != NULL && *path != NULL; path++) {
        if (!bring_back(workspace, *path, &chosen, error))
            return FALSE;
    }
    if (!cordon_workspace_has_changes(workspace)) {
        cordon_say("%s has no pending changes.", workspace->name);
        return TRUE;
    }

    g_autoptr(CordonChanges) changes = cordon_changes_load(workspace->name, error);
    return changes != NULL && cordon_gate_apply(changes, &chosen, outcome, error);
}

/* Nothing else would look at a stopped guest again, and its work would seem to be all applied. */
static gboolean collect_the_rest(CordonWorkspace *workspace, GError **error)
{
    if (cordon_workspace_state(workspace) != CORDON_WORKSPACE_STOPPED ||
        cordon_workspace_has_changes(workspace))
        return TRUE;
    if (!cordon_workspace_refresh(workspace, error))
        return FALSE;

    g_autoptr(CordonChanges) rest = cordon_changes_load(workspace->name, NULL);
    g_autofree char *summary = rest != NULL ? cordon_changes_describe(rest, TRUE) : NULL;
    if (rest != NULL)
        cordon_say("%s has newer work, which is pending: %s.", workspace->name, summary);
    return TRUE;
}

static int run(const CordonArgs *args, GError **error)
{
    g_autoptr(CordonWorkspace) workspace = cordon_pending_find(
        args, cordon_args_has(args, "out") ? CORDON_FIND_LATEST : CORDON_FIND_PENDING, error);
    g_autoptr(json_t) outcome = json_pack("{s:[]}", "applied");
    g_autoptr(GError) unfinished = NULL;

    if (workspace == NULL)
        return -1;

    gboolean stale = cordon_workspace_shown_is_stale(workspace);
    cordon_workspace_refresh_to_apply(workspace, &unfinished);
    if (!cordon_pending_go_on(workspace, &unfinished, error))
        return -1;
    if (apply(args, workspace, outcome, error) && stale && unfinished == NULL)
        collect_the_rest(workspace, &unfinished);
    if (cordon_pending_status(error) <= 1 && cordon_args_has(args, "json"))
        cordon_json_print(outcome);
    return cordon_pending_finish(&unfinished, error);
}

const CordonCommand cordon_command_apply = {
    .name = "apply",
    .usage = "[NAME] [--approve GLOB]... [--skip GLOB]... [--out PATH]... [--markers] [--branch]",
    .summary = "Write a workspace's changes to the project",
    .description =
        "Writes the pending changes, merged with any edits you made meanwhile, and puts\n"
        "the guest's commits on the branch cordon/NAME, and its stashes, tags and the\n"
        "like under refs/cordon/NAME. Held files are written only if approved. What is\n"
        "not applied stays pending.\n\n"
        "It is all or nothing, even across a crash. On a conflict nothing changes and\n"
        "the exit status is 1.\n\n"
        "A GLOB is a .gitignore pattern that starts at the project's root, unless it\n"
        "starts with *. It also matches everything beneath a folder.",
    .examples = "cordon apply\n"
                "cordon apply --approve .github/workflows/ci.yml --skip 'docs/*'\n"
                "cordon apply brisk-otter --branch",
    .options = options,
    .max_words = 1,
    .run = run,
};
