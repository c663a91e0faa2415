#include "client/roster.h"

#include "base/json.h"
#include "client/session-changes.h"
#include "client/standby.h"
#include "control/control.h"
#include "review/stored.h"

static void row_free(gpointer data)
{
    CordonRosterRow *row = data;

    cordon_workspace_free(row->workspace);
    g_free(row->summary);
    g_free(row);
}

static void ask_supervisor(CordonRosterRow *row)
{
    g_autoptr(json_t) status =
        cordon_control_call(row->workspace, json_pack("{ss}", "op", "status"), NULL);

    row->standby = status != NULL && cordon_is_standby(row->workspace);
    row->memory = (guint64)cordon_json_int(status, "memory");
}

static void add_changes(CordonRosterRow *row)
{
    g_autoptr(CordonChanges) changes = cordon_changes_load(row->workspace->name, NULL);

    if (changes == NULL)
        return;
    row->totals = cordon_changes_totals(changes, TRUE);
    row->summary = cordon_changes_describe(changes, TRUE);
}

/* Takes @workspace. */
static CordonRosterRow *row_new(CordonWorkspace *workspace, CordonWorkspaceState state)
{
    CordonRosterRow *row = g_new(CordonRosterRow, 1);

    *row = (CordonRosterRow){
        .workspace = workspace,
        .state = state,
        .uncollected = state == CORDON_WORKSPACE_STOPPED && workspace->project != NULL &&
                       !cordon_workspace_has(workspace, CORDON_MARK_COLLECTED),
        .age = MAX(g_get_real_time() - workspace->created, 0) / G_USEC_PER_SEC,
    };
    if (state == CORDON_WORKSPACE_RUNNING)
        ask_supervisor(row);
    if (cordon_workspace_has_changes(workspace))
        add_changes(row);
    return row;
}

GPtrArray *cordon_roster_new(gboolean all)
{
    g_autoptr(GPtrArray) workspaces = cordon_workspace_list(NULL);
    GPtrArray *roster = g_ptr_array_new_with_free_func(row_free);

    while (workspaces->len > 0) {
        g_autoptr(CordonWorkspace) workspace = g_ptr_array_steal_index(workspaces, 0);
        CordonWorkspaceState state = cordon_workspace_state(workspace);

        if (state == CORDON_WORKSPACE_RUNNING)
            cordon_workspace_glance(workspace);
        if (all || state != CORDON_WORKSPACE_CLOSED || cordon_workspace_has_changes(workspace))
            g_ptr_array_add(roster, row_new(g_steal_pointer(&workspace), state));
    }
    return roster;
}
