/* cordon ls */
#include "base/arch.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"
#include "client/roster.h"
#include "print/print.h"

#include <stdio.h>
#include <string.h>

static const CordonOption options[] = {
    { "all", 'a', NULL, "Also closed workspaces, of which only the record remains" },
    { "json", 0, NULL, "Print JSON" },
    { NULL },
};

static const char *state_name(const CordonRosterRow *row)
{
    return row->standby ? "standby" : cordon_workspace_state_name(row->state);
}

/* Returns: NULL for one that this cordon does not know. */
static const char *arch_name(const CordonWorkspace *workspace)
{
    CordonArch arch;

    return cordon_arch_from_json(json_object_get(workspace->facts, "machine"), &arch, NULL)
               ? cordon_arch_name(arch)
               : NULL;
}

static json_t *describe(const CordonRosterRow *row)
{
    const CordonWorkspace *workspace = row->workspace;
    json_t *changes = row->summary == NULL ? NULL
                                           : json_pack("{si si si ss}", "files", row->totals.files,
                                                       "commits", row->totals.commits, "held",
                                                       row->totals.held, "summary", row->summary);

    return json_pack("{ss ss? sb ss sb sI sI so? so ss?}", "name", workspace->name, "arch",
                     arch_name(workspace), "uncollected", row->uncollected, "state",
                     state_name(row), "lasting", workspace->lasting, "age", (json_int_t)row->age,
                     "memory", (json_int_t)row->memory, "changes", changes, "project",
                     cordon_json_from_bytes(workspace->project), "other_host",
                     cordon_workspace_other_host(workspace));
}

static void print_json(const GPtrArray *rows)
{
    g_autoptr(json_t) all = json_array();

    for (guint i = 0; i < rows->len; i++)
        json_array_append_new(all, describe(rows->pdata[i]));
    cordon_json_print(all);
}

static char *format_age(gint64 seconds)
{
    static const struct {
        gint64 length;
        char letter;
    } units[] = { { 86400, 'd' }, { 3600, 'h' }, { 60, 'm' }, { 1, 's' } };
    gsize i = 0;

    while (units[i].length > 1 && seconds < units[i].length)
        i++;
    return g_strdup_printf("%" G_GINT64_FORMAT "%c", seconds / units[i].length, units[i].letter);
}

static const char *changes_cell(const CordonRosterRow *row)
{
    if (row->summary != NULL)
        return row->summary;
    if (row->uncollected)
        return "not collected yet";
    return row->state == CORDON_WORKSPACE_INTERRUPTED ? "to be recovered" : "-";
}

static void print_table(const GPtrArray *rows)
{
    static const char format[] = "%-*s  %-11s  %4s  %9s  %-*s  %s\n";
    int name_width = (int)strlen("NAME"), changes_width = (int)strlen("CHANGES");

    for (guint i = 0; i < rows->len; i++) {
        const CordonRosterRow *row = rows->pdata[i];

        name_width = MAX(name_width, (int)strlen(row->workspace->name));
        changes_width = MAX(changes_width, (int)strlen(changes_cell(row)));
    }
    printf(format, name_width, "NAME", "STATE", "AGE", "MEMORY", changes_width, "CHANGES",
           "PROJECT");
    for (guint i = 0; i < rows->len; i++) {
        const CordonRosterRow *row = rows->pdata[i];
        const char *path = row->workspace->project;
        const char *host = cordon_workspace_other_host(row->workspace);
        g_autofree char *place = g_strdup_printf(
            "%s%s%s", host != NULL ? host : "", host != NULL ? ":" : "", path != NULL ? path : "-");
        g_autofree char *age = format_age(row->age);
        g_autofree char *memory = row->memory > 0 ? cordon_text_size(row->memory) : g_strdup("-");
        g_autofree char *project = cordon_text_escape(place);

        printf(format, name_width, row->workspace->name, state_name(row), age, memory,
               changes_width, changes_cell(row), project);
    }
}

static int ls(const CordonArgs *args, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) rows = cordon_roster_new(cordon_args_has(args, "all"));

    if (cordon_args_has(args, "json"))
        print_json(rows);
    else
        print_table(rows);
    return 0;
}

const CordonCommand cordon_command_ls = {
    .name = "ls",
    .usage = "[--all] [--json]",
    .summary = "List workspaces",
    .description = "Lists the workspaces that are running, stopped or interrupted, or that have\n"
                   "pending changes, with their age and the host memory they use.",
    .examples = "cordon ls",
    .options = options,
    .run = ls,
};
