/* The workspaces at a glance. */
#pragma once

#include "changes/changes.h"
#include "store/workspace.h"

typedef struct {
    CordonWorkspace *workspace;
    CordonWorkspaceState state;
    gboolean standby;
    gboolean uncollected; /* stopped, with a disk that may hold more than its change set */
    gint64 age;           /* seconds */
    guint64 memory;       /* of the host's; 0 if it is not running */
    char *summary;        /* of the pending changes; NULL if there are none */
    CordonTotals totals;
} CordonRosterRow;

/*
 * Returns: a CordonRosterRow for each workspace, oldest first. Those of which only the record
 * remains are left out unless @all. The changes of running ones are brought up to date, if that is
 * quick.
 */
GPtrArray *cordon_roster_new(gboolean all);
