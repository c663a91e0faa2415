#include "apply/live-undo.h"
#include "base/path.h"
#include "cli/gate.h"
#include "cli/pending.h"
#include "cli/result.h"
#include "client/events.h"
#include "discover/project.h"
#include "print/print.h"

static const CordonOption options[] = {
    { "json", 0, NULL, "Print what was taken back as JSON" },
    { NULL },
};

static void print_json(const CordonUndone *undone)
{
    g_autoptr(GPtrArray) paths = undone->paths != NULL ? cordon_path_keys(undone->paths) : NULL;
    g_autoptr(json_t) outcome = json_pack("{ss ss? so}", "name", undone->name, "pending_in",
                                          undone->pending_in, "restored", cordon_gate_names(paths));

    cordon_result_print(outcome);
}

static int run(const CordonArgs *args, GError **error)
{
    g_autofree char *project = cordon_project_find_root(NULL, error);
    g_auto(CordonUndone) undone = { 0 };

    if (project == NULL || !cordon_undo_run(project, &undone, error))
        return cordon_pending_status(error);
    cordon_event_outcome(undone.name, "undo", NULL);
    if (undone.pending_in == NULL || g_str_equal(undone.pending_in, undone.name))
        cordon_say("Took back the last apply from %s.%s", undone.name,
                   undone.pending_in != NULL ? " Its changes are pending again." : "");
    else
        cordon_say("Took back the last apply from %s. Its changes are pending again, as %s.",
                   undone.name, undone.pending_in);
    if (cordon_args_has(args, "json"))
        print_json(&undone);
    return 0;
}

const CordonCommand cordon_command_undo = {
    .name = "undo",
    .usage = "",
    .summary = "Take the last apply back",
    .description =
        "Restores the files and branches that the last apply to this project changed, with\n"
        "HEAD and the index after --merge, and makes those changes pending again. If you\n"
        "have changed one of them since, nothing changes and the exit status is 1. Repeat\n"
        "it to go back through the last 20.",
    .examples = "cordon undo",
    .options = options,
    .run = run,
};
