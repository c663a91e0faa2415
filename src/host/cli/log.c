#include "base/text.h"
#include "cli/command.h"
#include "cli/pending.h"
#include "discover/project.h"
#include "store/record-read.h"
#include "store/record-text.h"
#include "store/workspace.h"

#include <stdio.h>

#define FOLLOW_INTERVAL (100 * G_TIME_SPAN_MILLISECOND)

static void print_entry(const CordonRecordEntry *entry, gboolean as_json)
{
    if (as_json) {
        json_dumpf(entry->stored, stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
        putchar('\n');
        return;
    }

    g_autoptr(GDateTime) local =
        entry->time > 0 ? g_date_time_new_from_unix_local(entry->time / G_USEC_PER_SEC) : NULL;
    g_autofree char *when = local ? g_date_time_format(local, "%F %T") : g_strdup("?");
    g_autofree char *event = cordon_text_escape(entry->name);
    g_autofree char *details = cordon_record_describe(entry);
    printf("%s  %-10s%s%s\n", when, event, *details ? " " : "", details);
}

static gboolean print_new_entries(const CordonArgs *args, const char *folder, goffset *offset,
                                  gboolean running, GError **error)
{
    g_autoptr(GPtrArray) entries = cordon_record_load_from(folder, offset, running, error);

    for (guint i = 0; entries && i < entries->len; i++) {
        const CordonRecordEntry *entry = entries->pdata[i];

        if (!cordon_args_has(args, "refused") || entry->verdict == CORDON_RECORD_REFUSED)
            print_entry(entry, cordon_args_has(args, "json"));
    }
    fflush(stdout);
    return entries != NULL;
}

static int run_log(const CordonArgs *args, GError **error)
{
    g_autoptr(CordonWorkspace) workspace = cordon_pending_find(args, CORDON_FIND_LATEST, error);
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
