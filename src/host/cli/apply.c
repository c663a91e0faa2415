#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/path.h"
#include "cli/gate.h"
#include "cli/pending.h"
#include "cli/select.h"
#include "client/session-changes.h"
#include "client/session.h"
#include "discover/project.h"
#include "print/print.h"
#include "review/commits.h"
#include "review/journals.h"
#include "review/kept.h"
#include "review/stored.h"
#include <string.h>

static const CordonOption options[] = {
    { "approve", 0, "GLOB", "Also write the held files that match; repeatable" },
    { "only", 0, "GLOB", "Write only the files that match, from this folder; repeatable" },
    { "skip", 0, "GLOB", "Leave the files that match pending; repeatable" },
    { "out", 0, "PATH", "Also write this file or folder that was left behind; repeatable" },
    { "merge", 0, NULL, "Also land the commits on your branch, or switch to the guest's own" },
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

/* With nothing pending, a merge can still take the commits that a plain apply has brought. */
static gboolean merge_applied(const CordonWorkspace *workspace, const CordonApplyOptions *chosen,
                              json_t *outcome, GError **error)
{
    g_autofree char *folder = cordon_changes_applied_folder(workspace->name);

    if (!chosen->merge || cordon_is_missing(folder)) {
        cordon_say("%s has no pending changes.", workspace->name);
        return TRUE;
    }

    g_autoptr(CordonChanges) changes = cordon_changes_load_applied(workspace->name, error);
    return changes != NULL && cordon_gate_apply(changes, chosen, outcome, error);
}

/* A mistyped path would leave its file out of what the user takes for a whole. */
static gboolean apply_only(const CordonArgs *args, CordonChanges *changes,
                           CordonApplyOptions chosen, json_t *outcome, GError **error)
{
    g_auto(GStrv) typed = cordon_args_values(args, "only");
    g_autoptr(GPtrArray) unmatched = g_ptr_array_new();
    g_autoptr(GPtrArray) in_commits =
        chosen.merge ? cordon_review_commit_paths(changes, error) : g_ptr_array_new();
    g_autoptr(GHashTable) only =
        in_commits != NULL
            ? cordon_select(changes, in_commits, (const char *const *)typed, unmatched, error)
            : NULL;
    g_autofree char *names = cordon_gate_join(unmatched);

    if (only == NULL)
        return FALSE;
    if (unmatched->len > 0)
        return cordon_fail(error,
                           "nothing was applied: no pending file matches %s; `cordon diff %s "
                           "--stat` lists them",
                           names, changes->name);
    chosen.only = only;
    chosen.no_commits = !chosen.branch_only && !chosen.merge;
    return cordon_gate_apply(changes, &chosen, outcome, error);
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
        .merge = cordon_args_has(args, "merge"),
        .branch_only = cordon_args_has(args, "branch"),
    };

    if (*out != NULL && cordon_args_has(args, "only"))
        return cordon_fail(error, "--only and --out do not go together; apply one, then the other");
    for (char **path = out; workspace->project != NULL && *path != NULL; path++) {
        if (!bring_back(workspace, *path, &chosen, error))
            return FALSE;
    }
    if (!cordon_workspace_has_changes(workspace))
        return merge_applied(workspace, &chosen, outcome, error);

    g_autoptr(CordonChanges) changes = cordon_changes_load(workspace->name, error);
    if (changes != NULL && cordon_args_has(args, "only"))
        return apply_only(args, changes, chosen, outcome, error);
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

static CordonWorkspace *find_last_applied(void)
{
    g_autofree char *project = cordon_project_find_root(NULL, NULL);
    g_autofree char *key = project != NULL ? cordon_journal_key(project) : NULL;
    g_autoptr(GPtrArray) folders = key != NULL ? cordon_journal_list(key, NULL) : NULL;
    g_autoptr(json_t) facts = folders != NULL && folders->len > 0
                                  ? cordon_journal_load(folders->pdata[folders->len - 1], NULL)
                                  : NULL;
    g_autoptr(CordonWorkspace) workspace =
        facts != NULL ? cordon_workspace_load(cordon_json_string(facts, "name"), NULL) : NULL;

    return workspace != NULL && g_strcmp0(workspace->project, project) == 0
               ? g_steal_pointer(&workspace)
               : NULL;
}

/* Returns: NULL, and no error, if there is nothing to apply and a script wants to hear that. */
static CordonWorkspace *find(const CordonArgs *args, GError **error)
{
    g_autoptr(GError) failure = NULL;
    gboolean out = cordon_args_has(args, "out");
    CordonWorkspace *workspace =
        cordon_pending_find(args, out ? CORDON_FIND_LATEST : CORDON_FIND_PENDING, &failure);
    gboolean none = workspace == NULL && args->words[0] == NULL && !out &&
                    cordon_error_code(failure) == CORDON_ERROR_NOT_FOUND;

    if (none && cordon_args_has(args, "merge"))
        workspace = find_last_applied();
    if (workspace == NULL && !(none && cordon_args_has(args, "json")))
        g_propagate_error(error, g_steal_pointer(&failure));
    return workspace;
}

static int run(const CordonArgs *args, GError **error)
{
    if (cordon_args_has(args, "merge") && cordon_args_has(args, "branch")) {
        cordon_fail(error, "--merge moves your branch and --branch leaves it alone; choose one");
        return -1;
    }

    g_autoptr(CordonWorkspace) workspace = find(args, error);
    g_autoptr(json_t) outcome = cordon_gate_outcome_new();
    g_autoptr(GError) unfinished = NULL;

    if (workspace == NULL && *error == NULL)
        cordon_json_print(outcome);
    if (workspace == NULL)
        return *error == NULL ? 0 : -1;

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
    .usage = "[NAME] [--only GLOB]... [--approve GLOB]... [--skip GLOB]... [--out PATH]... "
             "[--markers] [--merge | --branch]",
    .summary = "Write a workspace's changes to the project",
    .description =
        "Writes the pending changes, merged with any edits you made meanwhile, and puts\n"
        "the guest's commits on the branch cordon/NAME, and its stashes, tags and the\n"
        "like under refs/cordon/NAME. Held files are written only if approved. What is\n"
        "not applied stays pending.\n\n"
        "With --merge the commits also land on the checked-out branch, by fast-forward or\n"
        "a merge commit, and what is uncommitted stays so. If the guest ended on a branch\n"
        "of its own, you are switched to that. It works after a plain apply too.\n\n"
        "It is all or nothing, even across a crash. On a conflict nothing changes and\n"
        "the exit status is 1.\n\n"
        "A GLOB is a .gitignore pattern that starts at the project's root, unless it\n"
        "starts with *. It also matches everything beneath a folder. That of --only\n"
        "starts at the current folder, as a path does in git.",
    .examples = "cordon apply\n"
                "cordon apply --merge\n"
                "cordon apply --approve .github/workflows/ci.yml --skip 'docs/*'\n"
                "cordon apply --only src --only '*.md'\n"
                "cordon apply brisk-otter --branch",
    .options = options,
    .max_words = 1,
    .run = run,
};
