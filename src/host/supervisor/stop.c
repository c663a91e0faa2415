#include "supervisor/stop.h"

#include "base/error.h"

enum {
    QUIESCE_LIMIT_MS = 60 * 1000,
    ORPHAN_LIMIT_MS = 1000,
    SIGNAL_LIMIT_MS = 5000,
    CLOSE_LIMIT_MS = 20 * 1000,
    LASTING_GRACE_MS = 8 * 1000,      /* for clients to end their commands */
    COLLECT_GRACE_MS = 10 * 60 * 1000 /* for the owner to collect */
};

static gboolean quiesce(CordonSupervisor *supervisor, guint64 limit_ms)
{
    cordon_supervisor_set_patience(supervisor, limit_ms);
    if (cordon_channel_phase(supervisor->channel) == CORDON_PHASE_RUNNING)
        cordon_channel_quiesce(supervisor->channel);
    return TRUE;
}

/* Ends the slow request in progress, if its client is still there. */
static void refuse_waiter(CordonSupervisor *supervisor, CordonErrorCode code, const char *why)
{
    cordon_supervisor_set_patience(supervisor, 0);
    cordon_client_refuse(g_steal_pointer(&supervisor->waiting), code, why);
}

/* The client of this turn, if it has one, is now the one that waits. */
static void overtake(const CordonTurn *turn)
{
    refuse_waiter(turn->supervisor, CORDON_ERROR_FAILED, "the workspace was stopped");
    turn->supervisor->waiting = turn->client;
}

gboolean cordon_do_begin_save(const CordonTurn *turn)
{
    CordonSupervisor *supervisor = turn->supervisor;

    g_free(supervisor->save_to);
    supervisor->save_to = cordon_json_to_bytes(json_object_get(turn->request->body, "folder"));
    if (supervisor->save_to == NULL)
        return cordon_fail(turn->error, "the request to save names no folder");
    supervisor->waiting = turn->client;
    return quiesce(supervisor, QUIESCE_LIMIT_MS);
}

gboolean cordon_do_copy(const CordonTurn *turn)
{
    CordonSupervisor *supervisor = turn->supervisor;
    g_autoptr(GError) uncopied = NULL;

    cordon_supervisor_set_patience(supervisor, 0);
    if (cordon_vm_save(supervisor->vm, &uncopied))
        cordon_vm_copy_saved(supervisor->folder, supervisor->save_to, &uncopied);
    if (!cordon_vm_continue(supervisor->vm, turn->error))
        return FALSE;
    if (uncopied != NULL)
        refuse_waiter(supervisor, cordon_error_code(uncopied), uncopied->message);
    else
        cordon_client_reply(g_steal_pointer(&supervisor->waiting), json_object());
    return cordon_do_resume(turn);
}

/* Also when its client has gone, which may have been replaced by one that is clearing its folder.
 */
gboolean cordon_do_give_up_save(const CordonTurn *turn)
{
    refuse_waiter(turn->supervisor, CORDON_ERROR_FAILED,
                  "the guest does not respond; `cordon stop` keeps its files");
    return TRUE;
}

gboolean cordon_do_resume(const CordonTurn *turn)
{
    cordon_channel_resume(turn->supervisor->channel, NULL);
    return TRUE;
}

gboolean cordon_do_stop(const CordonTurn *turn)
{
    overtake(turn);
    return quiesce(turn->supervisor, (guint64)cordon_json_int(turn->request->body, "wait_ms"));
}

gboolean cordon_do_stop_orphan(const CordonTurn *turn)
{
    return quiesce(turn->supervisor, ORPHAN_LIMIT_MS);
}

gboolean cordon_do_stop_soon(const CordonTurn *turn)
{
    overtake(turn);
    return quiesce(turn->supervisor, SIGNAL_LIMIT_MS);
}

gboolean cordon_do_stop_halted(const CordonTurn *turn)
{
    overtake(turn);
    return quiesce(turn->supervisor, QUIESCE_LIMIT_MS);
}

static void set_failure(CordonSupervisor *supervisor, const char *why)
{
    g_free(supervisor->failure);
    supervisor->failure = g_strdup(why);
}

gboolean cordon_do_stop_offline(const CordonTurn *turn)
{
    CordonSupervisor *supervisor = turn->supervisor;

    set_failure(supervisor, cordon_network_end_reason(supervisor->network));
    cordon_supervisor_cut_network(supervisor);
    return quiesce(supervisor, SIGNAL_LIMIT_MS);
}

gboolean cordon_do_kill(const CordonTurn *turn)
{
    overtake(turn);
    return TRUE;
}

static void take_status(const CordonTurn *turn)
{
    json_decref(turn->supervisor->status);
    turn->supervisor->status = json_incref(json_object_get(turn->request->body, "status"));
}

gboolean cordon_do_close(const CordonTurn *turn)
{
    const char *reason = cordon_json_string(turn->request->body, "reason");

    overtake(turn);
    take_status(turn);
    turn->supervisor->verdict = (CordonVerdict)cordon_json_int(turn->request->body, "verdict");
    turn->supervisor->reason = g_intern_string(reason != NULL ? reason : "closed");
    return TRUE;
}

gboolean cordon_do_leave(const CordonTurn *turn)
{
    overtake(turn);
    take_status(turn);
    return quiesce(turn->supervisor, CLOSE_LIMIT_MS);
}

gboolean cordon_do_hibernate(const CordonTurn *turn)
{
    return cordon_vm_save(turn->supervisor->vm, turn->error);
}

gboolean cordon_do_carry_on(const CordonTurn *turn)
{
    CordonSupervisor *supervisor = turn->supervisor;

    if (!cordon_vm_continue(supervisor->vm, turn->error)) {
        g_prefix_error(turn->error, "%s; then ", turn->cause->message);
        return FALSE;
    }

    g_autofree char *why = g_strdup_printf(
        "%s. %s is still running; `cordon stop --wait 0` ends it without its memory",
        turn->cause->message, supervisor->workspace->name);
    cordon_channel_resume(supervisor->channel, NULL);
    refuse_waiter(supervisor, cordon_error_code(turn->cause), why);
    return TRUE;
}

static gboolean halt(CordonSupervisor *supervisor, const char *end, const char *why)
{
    json_decref(supervisor->halt);
    supervisor->halt = json_pack("{ss so}", "end", end, "why", cordon_json_from_bytes(why));
    cordon_supervisor_cut_network(supervisor);
    for (guint i = 0; i < supervisor->clients->len; i++)
        cordon_client_reply(supervisor->clients->pdata[i],
                            json_pack("{sb sO}", "news", TRUE, "halt", supervisor->halt));
    cordon_supervisor_set_grace(
        supervisor, cordon_kind_is_lasting(supervisor->kind) ? LASTING_GRACE_MS : COLLECT_GRACE_MS);
    return TRUE;
}

gboolean cordon_do_halt_budget(const CordonTurn *turn)
{
    return halt(turn->supervisor, "budget", cordon_network_end_reason(turn->supervisor->network));
}

gboolean cordon_do_halt_timeout(const CordonTurn *turn)
{
    g_autofree char *why = g_strdup_printf("timed out after %" G_GUINT64_FORMAT " s (--timeout)",
                                           turn->supervisor->policy->timeout);

    return halt(turn->supervisor, "timeout", why);
}

gboolean cordon_do_cut_network(const CordonTurn *turn)
{
    cordon_supervisor_cut_network(turn->supervisor);
    return TRUE;
}

static gboolean fail(CordonSupervisor *supervisor, const char *why)
{
    set_failure(supervisor, why);
    supervisor->reason = "error";
    return TRUE;
}

gboolean cordon_do_fail(const CordonTurn *turn)
{
    /* The code tells a client whether its own request is worth another try. */
    if (turn->client != NULL)
        turn->supervisor->failure_code = cordon_error_code(turn->cause);
    return fail(turn->supervisor, turn->cause->message);
}

gboolean cordon_do_blame_boot(const CordonTurn *turn)
{
    return fail(turn->supervisor, "the guest did not finish booting; run `cordon doctor`");
}

gboolean cordon_do_blame_gateway(const CordonTurn *turn)
{
    return fail(turn->supervisor, cordon_network_end_reason(turn->supervisor->network));
}
