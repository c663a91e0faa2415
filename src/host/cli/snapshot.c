/* cordon snapshot, cordon rollback and cordon fork */
#include "base/error.h"
#include "base/json.h"
#include "cli/command.h"
#include "client/lasting.h"
#include "print/print.h"

#include <stdio.h>

static const CordonOption snapshot_options[] = {
    { "delete", 0, NULL, "Delete that snapshot" },
    { "json", 0, NULL, "List the tags as JSON" },
    { NULL },
};

static int list(const CordonArgs *args, GError **error)
{
    g_autoptr(CordonWorkspace) workspace = cordon_lasting_load(args->words[0], error);

    if (workspace == NULL)
        return CORDON_EXIT_FAILURE;
    g_auto(GStrv) tags = cordon_lasting_list_snapshots(workspace, error);
    if (tags == NULL)
        return CORDON_EXIT_FAILURE;

    g_autoptr(json_t) json = cordon_json_from_strv((const char *const *)tags);

    if (cordon_args_has(args, "json"))
        cordon_json_print(json);
    else
        for (gsize i = 0; tags[i] != NULL; i++)
            puts(tags[i]);
    return 0;
}

static int act(const CordonArgs *args,
               gboolean (*action)(const CordonWorkspace *, const char *, GError **), GError **error)
{
    g_autoptr(CordonWorkspace) workspace = cordon_lasting_load(args->words[0], error);

    return workspace != NULL && action(workspace, args->words[1], error) ? 0 : CORDON_EXIT_FAILURE;
}

static int snapshot(const CordonArgs *args, GError **error)
{
    gboolean delete = cordon_args_has(args, "delete");

    if (args->n_words == 1)
        return delete ? cordon_fail(error, "--delete needs the snapshot's tag") : list(args, error);
    return act(args, delete ? cordon_lasting_delete_snapshot : cordon_lasting_snapshot, error);
}

static int rollback(const CordonArgs *args, GError **error)
{
    return act(args, cordon_lasting_rollback, error);
}

static int fork_workspace(const CordonArgs *args, GError **error)
{
    return act(args, cordon_lasting_fork, error);
}

const CordonCommand cordon_command_snapshot = {
    .name = "snapshot",
    .usage = "NAME [TAG] [--delete]",
    .summary = "Save a workspace's memory and disk",
    .description =
        "Saves the workspace as it is, running processes included. An older snapshot\n"
        "with that tag is replaced once the new one is whole. Without a tag, lists them.",
    .examples = "cordon snapshot work ready",
    .options = snapshot_options,
    .min_words = 1,
    .max_words = 2,
    .run = snapshot,
};

const CordonCommand cordon_command_rollback = {
    .name = "rollback",
    .usage = "NAME TAG",
    .summary = "Take a workspace back to a snapshot",
    .description = "Drops all that happened in the guest since the snapshot, unapplied changes\n"
                   "included, and leaves the workspace running. The host's files are not touched.",
    .examples = "cordon rollback work ready",
    .min_words = 2,
    .max_words = 2,
    .run = rollback,
};

const CordonCommand cordon_command_fork = {
    .name = "fork",
    .usage = "NAME NEW",
    .summary = "Start a copy of a workspace",
    .description =
        "The copy has the same files, running processes and grants, and its own record,\n"
        "budgets, change set and randomness.",
    .examples = "cordon fork work try-b",
    .min_words = 2,
    .max_words = 2,
    .run = fork_workspace,
};
