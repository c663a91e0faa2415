#include "client/removal.h"

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/notice.h"
#include "client/events.h"
#include "client/lasting.h"
#include "client/session-changes.h"
#include "review/kept.h"
#include "review/stored.h"

/* Whether the disk, if there is one, has been seen to hold nothing that is not applied. */
static gboolean is_known(CordonWorkspace *workspace)
{
    /*
     * Asking is no reason to replace a change set that may have been reviewed. Nor to boot a dead
     * machine, which is slow, and may be why it is going.
     */
    if (cordon_workspace_has_changes(workspace))
        return TRUE;

    CordonWorkspaceState state = cordon_workspace_state(workspace);
    if (state == CORDON_WORKSPACE_INTERRUPTED ||
        (state == CORDON_WORKSPACE_RUNNING &&
         cordon_json_string(workspace->facts, "agent") != NULL))
        return FALSE;

    g_autoptr(GError) error = NULL;
    if (!cordon_workspace_refresh(workspace, &error))
        cordon_tell("%s", error->message);
    return error == NULL;
}

CordonLoss cordon_removal_assess(CordonWorkspace *workspace)
{
    if (!is_known(workspace))
        return CORDON_LOSS_UNKNOWN;
    if (cordon_workspace_has_changes(workspace))
        return CORDON_LOSS_CHANGES;
    return cordon_kept_has_series(workspace->name) ? CORDON_LOSS_PATCHES : CORDON_LOSS_SPARES;
}

gboolean cordon_removal_remove(const CordonWorkspace *workspace, CordonVerdict verdict,
                               GError **error)
{
    cordon_autofd int lock = cordon_lasting_seize(workspace, error);

    return lock >= 0 && cordon_workspace_remove(workspace, verdict, error);
}

gboolean cordon_removal_check_discard(const CordonWorkspace *workspace, GError **error)
{
    CordonWorkspaceState state = cordon_workspace_state(workspace);
    const char *name = workspace->name;

    if (!cordon_workspace_check_here(workspace, error))
        return FALSE;
    if (state == CORDON_WORKSPACE_RUNNING && !workspace->lasting)
        return cordon_fail(error, "%s is still running; end its command first", name);
    if (workspace->lasting)
        return cordon_fail(
            error,
            "the changes of %s live on its disk; `cordon rollback` or `cordon rm %s` drops them",
            name, name);
    if (state == CORDON_WORKSPACE_CLOSED && !cordon_workspace_has_changes(workspace))
        return cordon_fail(error, "%s has no pending changes", name);
    return TRUE;
}

gboolean cordon_removal_discard(const CordonWorkspace *workspace, GError **error)
{
    cordon_autofd int lock = cordon_workspace_lock(workspace, error);

    return lock >= 0 && cordon_workspace_drop_machine(workspace, CORDON_VERDICT_DROPPED, error) &&
           cordon_removal_discard_changes(workspace, error);
}

gboolean cordon_removal_discard_changes(const CordonWorkspace *workspace, GError **error)
{
    const char *name = workspace->name;
    cordon_autofd int lock = cordon_changes_lock(name, error);

    if (lock < 0 || !cordon_changes_discard(name, error) ||
        !cordon_kept_discard(name, workspace->created, error))
        return FALSE;
    cordon_event_outcome(name, "discard", NULL);
    cordon_tell("Discarded the changes of %s.", name);
    return TRUE;
}
