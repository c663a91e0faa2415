#include "client/disposable.h"

#include "base/error.h"
#include "base/json.h"
#include "base/notice.h"
#include "base/process.h"
#include "client/continue.h"
#include "client/conversation.h"
#include "client/session-changes.h"
#include "client/session-exec.h"

enum {
    PENDING_NAMED = 3,
    HALT_LIMIT_MS = 60 * 1000
};

static void mention_pending(const CordonWorkspace *own)
{
    g_autoptr(GPtrArray) list = cordon_workspace_list_unapplied(own->project);
    g_autoptr(GString) names = g_string_new(NULL);
    guint count = 0;

    for (guint i = list->len; i-- > 0;) {
        const CordonWorkspace *other = list->pdata[i];
        if (!g_str_equal(other->name, own->name) && ++count <= PENDING_NAMED)
            g_string_append_printf(names, "%s%s", count > 1 ? ", " : "", other->name);
    }
    if (count > PENDING_NAMED)
        g_string_append_printf(names, " and %u more", count - PENDING_NAMED);
    if (count > 0)
        cordon_tell(
            "this run starts without the pending changes of %s; see `cordon ls`, or use --continue",
            names->str);
}

gboolean cordon_disposable_prepare(CordonSession *session, GError **error)
{
    const CordonWorkspace *workspace = cordon_session_workspace(session);

    /* It is that of an earlier run by this name. */
    cordon_workspace_mark(workspace, CORDON_LAST_OUTPUT, FALSE, NULL);
    if (workspace->project != NULL)
        mention_pending(workspace);
    if (cordon_session_policy(session)->continue_run ? cordon_continue_restore(session, error)
                                                     : cordon_conversation_prepare(session, error))
        return TRUE;
    cordon_session_close(session, NULL);
    return FALSE;
}

gboolean cordon_disposable_halt(const CordonSession *session, CordonExit *exit, GError **error)
{
    CordonExec last = { .argv = CORDON_STRV("true"), .last = TRUE, .timeout_ms = HALT_LIMIT_MS };

    return cordon_session_exec(session, &last, (int[]){ -1, -1, -1 }, exit, error);
}

void cordon_outcome_clear(CordonOutcome *outcome)
{
    g_clear_pointer(&outcome->changes, cordon_changes_free);
    g_clear_pointer(&outcome->network, json_decref);
}

/* Sets @changes to what was collected, which may be something even if the verdict is incomplete. */
static CordonVerdict collect(const CordonSession *session, const CordonExit *exit,
                             CordonChanges **changes, GError **error)
{
    const CordonWorkspace *workspace = cordon_session_workspace(session);
    gboolean whole = TRUE;

    if (workspace->project != NULL &&
        (!exit->untouched || cordon_workspace_has_changes(workspace))) {
        *changes = cordon_session_collect(session, error);
        whole = *changes != NULL &&
                ((*changes)->incomplete == NULL ||
                 cordon_fail_as(error, CORDON_ERROR_INCOMPLETE, "%s", (*changes)->incomplete));
    }
    whole = cordon_conversation_keep(session, whole ? error : NULL) && whole;
    if (whole)
        return CORDON_VERDICT_COMPLETE;
    if (!cordon_session_policy(session)->discard)
        return CORDON_VERDICT_INCOMPLETE;
    cordon_tell("%s", (*error)->message);
    g_clear_error(error);
    return CORDON_VERDICT_DROPPED;
}

/* A command that is refused can exit before the news of a spent budget has reached this process. */
static void notice_budget(const json_t *network, CordonExit *exit)
{
    const char *spent = cordon_json_string(network, "spent");

    if (spent == NULL || (exit->end != CORDON_END_EXIT && exit->end != CORDON_END_SIGNAL))
        return;
    cordon_tell("%s", spent);
    *exit = (CordonExit){ .end = CORDON_END_BUDGET, .status = CORDON_EXIT_BUDGET };
}

gboolean cordon_disposable_finish(CordonSession *session, CordonExit *exit, CordonOutcome *outcome,
                                  GError **error)
{
    return cordon_disposable_finish_after(session, exit, NULL, NULL, outcome, error);
}

gboolean cordon_disposable_finish_after(CordonSession *session, CordonExit *exit,
                                        CordonAfterFunc then, gpointer data, CordonOutcome *outcome,
                                        GError **error)
{
    g_autoptr(GError) unfinished = NULL;

    if (exit->hung)
        return cordon_fail(error, "the guest stopped responding");

    CordonVerdict verdict = collect(session, exit, &outcome->changes, &unfinished);
    gboolean whole = verdict != CORDON_VERDICT_INCOMPLETE;

    if (whole && then != NULL && !then(session, data, error))
        return FALSE;

    g_autoptr(json_t) status = cordon_session_end(session, exit, verdict, whole ? error : NULL);

    if (!whole)
        g_propagate_error(error, g_steal_pointer(&unfinished));
    if (status == NULL || (!whole && outcome->changes == NULL))
        return FALSE;

    json_t *network = json_object_get(status, "network");
    outcome->network = network != NULL ? json_incref(network) : json_object();
    notice_budget(network, exit);
    return whole;
}

void cordon_disposable_explain(const char *name, GError **error)
{
    g_autoptr(CordonWorkspace) workspace = name != NULL ? cordon_workspace_load(name, NULL) : NULL;

    if (workspace != NULL && cordon_workspace_state(workspace) == CORDON_WORKSPACE_INTERRUPTED)
        cordon_workspace_explain_incomplete(name, error);
}
