#include "base/json.h"
#include "cli/command.h"
#include "git/project.h"
#include "store/record.h"
#include "store/workspace.h"

#include <stdio.h>

#define FOLLOW_INTERVAL (100 * G_TIME_SPAN_MILLISECOND)

static void print_entry(json_t *entry, gboolean as_json)
{
    if (as_json) {
        json_dumpf(entry, stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
        putchar('\n');
        return;
    }

    g_autoptr(GDateTime) utc =
        g_date_time_new_from_iso8601(cordon_json_string(entry, "time"), NULL);
    g_autoptr(GDateTime) local = utc ? g_date_time_to_local(utc) : NULL;
    g_autofree char *when = local ? g_date_time_format(local, "%F %T") : g_strdup("?");
    g_autofree char *line = cordon_record_describe(entry);
    printf("%s  %s\n", when, line);
}

static gboolean print_new_entries(const CordonArgs *args, const char *folder, goffset *offset,
                                  gboolean running, GError **error)
{
    g_autoptr(json_t) entries = cordon_record_load_from(folder, offset, running, error);
    json_t *entry;
    gsize i;

    json_array_foreach (entries, i, entry) {
        if (!cordon_args_has(args, "refused") ||
            g_strcmp0(cordon_json_string(entry, "verdict"), "refused") == 0)
            print_entry(entry, cordon_args_has(args, "json"));
    }
    fflush(stdout);
    return entries != NULL;
}

static int run_log(const CordonArgs *args, GError **error)
{
    const char *name = args->words[0];
    g_autofree char *project = name ? NULL : cordon_project_find_root(NULL, error);
    g_autoptr(CordonWorkspace) workspace =
        name || project ? cordon_workspace_find(name, project, CORDON_FIND_LATEST, error) : NULL;
    goffset offset = 0;

    while (workspace) {
        /* Asked first, so that the last read comes after the last entry. */
        gboolean running = cordon_workspace_state(workspace) == CORDON_WORKSPACE_RUNNING;

        if (!print_new_entries(args, workspace->dir, &offset, running, error))
            break;
        if (!running || !cordon_args_has(args, "follow"))
            return 0;
        g_usleep(FOLLOW_INTERVAL);
    }
    return -1;
}

const CordonCommand cordon_command_log = {
    .name = "log",
    .usage = "[NAME] [--follow] [--refused] [--json]",
    .summary = "Show what a workspace ran and reached",
    .description = "Prints the record: the command, each lookup, connection and request with its\n"
                   "verdict and sizes, each use of a secret, and the changes applied. The record\n"
                   "is kept after the workspace closes. It holds no bodies, header values or\n"
                   "query strings.\n\n"
                   "NAME defaults to the project's pending change set, else its latest run.",
    .examples = "cordon log\ncordon log brisk-otter --follow --refused",
    .options =
        (const CordonOption[]){
            { "follow", 'f', NULL, "Keep printing until the workspace ends" },
            { "refused", 0, NULL, "Show refusals only" },
            { "json", 0, NULL, "Print one JSON object a line" },
            { NULL },
        },
    .max_words = 1,
    .run = run_log,
};
