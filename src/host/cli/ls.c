/* cordon ls */
#include "base/json.h"
#include "base/text.h"
#include "changes/changes.h"
#include "cli/command.h"
#include "client/session-changes.h"
#include "client/session.h"
#include "client/standby.h"
#include "control/control.h"
#include "print/print.h"
#include "review/stored.h"

#include <stdio.h>
#include <string.h>

static const CordonOption options[] = {
    { "all", 'a', NULL, "Also closed workspaces, of which only the record remains" },
    { "json", 0, NULL, "Print JSON" },
    { NULL },
};

static json_t *describe_changes(const CordonWorkspace *workspace)
{
    g_autoptr(CordonChanges) changes =
        cordon_workspace_has_changes(workspace) ? cordon_changes_load(workspace->name, NULL) : NULL;

    if (changes == NULL)
        return json_null();
    CordonTotals totals = cordon_changes_totals(changes, TRUE);
    g_autofree char *summary = cordon_changes_describe(changes, TRUE);
    return json_pack("{si si si ss}", "files", totals.files, "commits", totals.commits, "held",
                     totals.held, "summary", summary);
}

static json_t *describe(const CordonWorkspace *workspace, CordonWorkspaceState state)
{
    g_autoptr(json_t) status =
        state == CORDON_WORKSPACE_RUNNING
            ? cordon_control_call(workspace, json_pack("{ss}", "op", "status"), NULL)
            : NULL;
    gboolean standby = status != NULL && g_str_equal(workspace->name, CORDON_STANDBY_NAME);

    return json_pack("{ss sb ss sb sI sI so so}", "name", workspace->name, "uncollected",
                     state == CORDON_WORKSPACE_STOPPED &&
                         !cordon_workspace_has(workspace, CORDON_MARK_COLLECTED),
                     "state", standby ? "standby" : cordon_workspace_state_name(state), "lasting",
                     workspace->lasting, "age",
                     (json_int_t)MAX(g_get_real_time() - workspace->created, 0) / G_USEC_PER_SEC,
                     "memory", (json_int_t)cordon_json_int(status, "memory"), "changes",
                     describe_changes(workspace), "project",
                     cordon_json_from_bytes(workspace->project));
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

static const char *changes_cell(const json_t *row)
{
    const char *summary = cordon_json_string(json_object_get(row, "changes"), "summary");

    if (summary != NULL)
        return summary;
    if (cordon_json_bool(row, "uncollected"))
        return "not collected yet";
    return g_str_equal(cordon_json_string(row, "state"), "interrupted") ? "to be recovered" : "-";
}

static void print_table(const json_t *rows)
{
    static const char format[] = "%-*s  %-11s  %4s  %9s  %-*s  %s\n";
    int name_width = (int)strlen("NAME"), changes_width = (int)strlen("CHANGES");
    const json_t *row;
    gsize i;

    json_array_foreach (rows, i, row) {
        name_width = MAX(name_width, (int)strlen(cordon_json_string(row, "name")));
        changes_width = MAX(changes_width, (int)strlen(changes_cell(row)));
    }
    printf(format, name_width, "NAME", "STATE", "AGE", "MEMORY", changes_width, "CHANGES",
           "PROJECT");
    json_array_foreach (rows, i, row) {
        guint64 bytes = (guint64)cordon_json_int(row, "memory");
        const char *path = cordon_json_string(row, "project");
        g_autofree char *age = format_age(cordon_json_int(row, "age"));
        g_autofree char *memory = bytes > 0 ? cordon_text_size(bytes) : g_strdup("-");
        g_autofree char *project = cordon_text_escape(path != NULL ? path : "-");

        printf(format, name_width, cordon_json_string(row, "name"),
               cordon_json_string(row, "state"), age, memory, changes_width, changes_cell(row),
               project);
    }
}

static int ls(const CordonArgs *args, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) list = cordon_workspace_list(NULL);
    g_autoptr(json_t) rows = json_array();

    for (guint i = 0; i < list->len; i++) {
        const CordonWorkspace *workspace = list->pdata[i];
        CordonWorkspaceState state = cordon_workspace_state(workspace);

        if (state == CORDON_WORKSPACE_RUNNING)
            cordon_workspace_glance(workspace);
        if (state != CORDON_WORKSPACE_CLOSED || cordon_workspace_has_changes(workspace) ||
            cordon_args_has(args, "all"))
            json_array_append_new(rows, describe(workspace, state));
    }
    if (cordon_args_has(args, "json"))
        cordon_json_print(rows);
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
