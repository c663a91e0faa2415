/*
 * The ways a machine pauses or ends: saving, stopping, closing, and halting on a time-out or a
 * budget. The guest is asked to sync its disk first, but never waited on without a limit.
 */
#include "supervisor/supervisor.h"

#include "base/error.h"
#include "base/signals.h"

#include <signal.h>

enum {
    QUIESCE_LIMIT_MS = 60 * 1000,
    ORPHAN_LIMIT_MS = 1000,
    SIGNAL_LIMIT_MS = 5000,
    CLOSE_LIMIT_MS = 20 * 1000,
    LASTING_GRACE_MS = 8 * 1000,      /* for clients to end their commands */
    COLLECT_GRACE_MS = 10 * 60 * 1000 /* for the owner to collect */
};

void cordon_supervisor_cut_network(CordonSupervisor *supervisor)
{
    /* The watch exists from the moment that the network is configured. */
    if (supervisor->network_watch != NULL) {
        g_clear_pointer(&supervisor->network_watch, cordon_watch_free);
        cordon_network_stop(supervisor->network);
        supervisor->last_summary = cordon_network_summary(supervisor->network);
    }
    g_clear_pointer(&supervisor->network, cordon_network_free);
}

static gboolean is_lasting(const CordonSupervisor *supervisor)
{
    return supervisor->serving && supervisor->workspace->lasting && !supervisor->sealed &&
           supervisor->unwanted == NULL;
}

static void finish_stopping(CordonSupervisor *supervisor)
{
    const char *halt = cordon_json_string(supervisor->halt, "end");

    cordon_supervisor_end(supervisor, halt != NULL             ? halt
                                      : is_lasting(supervisor) ? "stopped"
                                                               : "interrupted");
}

static void on_quiesce_late(void *data)
{
    CordonSupervisor *supervisor = data;

    g_clear_pointer(&supervisor->patience, cordon_timer_free);
    g_clear_pointer(&supervisor->save_to, g_free);
    if (supervisor->stopping)
        finish_stopping(supervisor);
    else
        cordon_supervisor_refuse(g_steal_pointer(&supervisor->waiting),
                                 "the guest does not respond; `cordon stop` keeps its files");
}

static void quiesce(CordonSupervisor *supervisor, guint64 limit_ms)
{
    cordon_supervisor_set_timer(supervisor, &supervisor->patience, limit_ms, on_quiesce_late);
    if (cordon_channel_phase(supervisor->channel) == CORDON_PHASE_RUNNING)
        cordon_channel_quiesce(supervisor->channel);
}

static void copy_and_continue(CordonSupervisor *supervisor, const char *to)
{
    g_autoptr(GError) copy_error = NULL;
    g_autoptr(GError) error = NULL;

    if (cordon_vm_save(supervisor->vm, &copy_error))
        cordon_vm_copy_saved(supervisor->folder, to, &copy_error);
    if (!cordon_vm_continue(supervisor->vm, &error))
        cordon_supervisor_fail(supervisor, error->message);
    else if (copy_error != NULL)
        cordon_supervisor_refuse(g_steal_pointer(&supervisor->waiting), copy_error->message);
    else
        cordon_supervisor_reply(g_steal_pointer(&supervisor->waiting), json_object());
}

/* Returns: whether to end. If nobody is there to be asked, the disk is still good. */
static gboolean hibernate(CordonSupervisor *supervisor)
{
    g_autoptr(GError) error = NULL;

    if (cordon_vm_save(supervisor->vm, &error) || supervisor->waiting == NULL ||
        supervisor->halt != NULL)
        return TRUE;

    g_autoptr(GError) stuck = NULL;
    if (!cordon_vm_continue(supervisor->vm, &stuck)) {
        g_prefix_error(&stuck, "%s; then ", error->message);
        cordon_supervisor_fail(supervisor, stuck->message);
        return FALSE;
    }

    g_autofree char *why = g_strdup_printf(
        "%s. %s is still running; `cordon stop --wait 0` ends it without its memory",
        error->message, supervisor->workspace->name);
    supervisor->stopping = FALSE;
    cordon_channel_resume(supervisor->channel, NULL);
    cordon_supervisor_refuse(g_steal_pointer(&supervisor->waiting), why);
    return FALSE;
}

void cordon_supervisor_on_quiesced(void *data)
{
    CordonSupervisor *supervisor = data;
    g_autofree char *save_to = g_steal_pointer(&supervisor->save_to);

    g_clear_pointer(&supervisor->patience, cordon_timer_free);
    if (supervisor->stopping) {
        if (!is_lasting(supervisor) || hibernate(supervisor))
            finish_stopping(supervisor);
        return;
    }
    /* A client that has gone may have been replaced by one that is clearing its folder. */
    if (save_to != NULL && supervisor->waiting != NULL)
        copy_and_continue(supervisor, save_to);
    cordon_channel_resume(supervisor->channel, NULL);
}

static void begin_stopping(CordonSupervisor *supervisor, guint64 limit_ms)
{
    supervisor->stopping = TRUE;
    quiesce(supervisor, limit_ms);
}

static void overtake(CordonSupervisor *supervisor, CordonClient *client)
{
    cordon_supervisor_refuse(supervisor->waiting, "the workspace was stopped");
    supervisor->waiting = client;
}

/* {"folder"}: copies the machine there, and carries on. */
gboolean cordon_supervisor_save(CordonClient *client, CordonMessage *request, GError **error)
{
    CordonSupervisor *supervisor = client->supervisor;

    if (!is_lasting(supervisor) || supervisor->waiting != NULL || supervisor->stopping)
        return cordon_fail(error, "%s is busy; try again", supervisor->workspace->name);
    g_free(supervisor->save_to);
    supervisor->save_to = cordon_json_to_bytes(json_object_get(request->body, "folder"));
    supervisor->waiting = client;
    quiesce(supervisor, QUIESCE_LIMIT_MS);
    return TRUE;
}

/* {"wait_ms"}: how long the guest has to get ready. With 0 it is killed, and nothing is saved. */
gboolean cordon_supervisor_stop(CordonClient *client, CordonMessage *request,
                                GError **error G_GNUC_UNUSED)
{
    gint64 wait_ms = cordon_json_int(request->body, "wait_ms");

    overtake(client->supervisor, client);
    if (wait_ms > 0)
        begin_stopping(client->supervisor, (guint64)wait_ms);
    else
        finish_stopping(client->supervisor);
    return TRUE;
}

/* {"verdict"} on the disk, and {"reason", "status"} for the record. */
gboolean cordon_supervisor_close(CordonClient *client, CordonMessage *request,
                                 GError **error G_GNUC_UNUSED)
{
    CordonSupervisor *supervisor = client->supervisor;
    const char *reason = cordon_json_string(request->body, "reason");

    overtake(supervisor, client);
    supervisor->closing = TRUE;
    supervisor->verdict = (CordonVerdict)cordon_json_int(request->body, "verdict");
    supervisor->status = json_incref(json_object_get(request->body, "status"));
    if (supervisor->verdict == CORDON_VERDICT_INCOMPLETE && !supervisor->internal)
        begin_stopping(supervisor, CLOSE_LIMIT_MS);
    else
        cordon_supervisor_end(supervisor, reason != NULL ? reason : "closed");
    return TRUE;
}

void cordon_supervisor_on_owner_gone(CordonSupervisor *supervisor)
{
    if (is_lasting(supervisor))
        return;
    if (supervisor->used && supervisor->unwanted == NULL)
        begin_stopping(supervisor, ORPHAN_LIMIT_MS);
    else
        cordon_supervisor_end(supervisor, "interrupted");
}

/* As at logout or shutdown. */
void cordon_supervisor_on_signal(void *data, unsigned events G_GNUC_UNUSED)
{
    CordonSupervisor *supervisor = data;
    int number = cordon_signals_next();

    if (number != SIGTERM && number != SIGINT && number != SIGHUP)
        return;
    if (!supervisor->serving) {
        cordon_supervisor_end(supervisor, "interrupted");
    } else if (!supervisor->stopping) {
        overtake(supervisor, NULL);
        begin_stopping(supervisor, SIGNAL_LIMIT_MS);
    }
}

static void on_grace_over(void *data)
{
    CordonSupervisor *supervisor = data;

    g_clear_pointer(&supervisor->deadline, cordon_timer_free);
    if (!supervisor->stopping) {
        overtake(supervisor, NULL);
        begin_stopping(supervisor, QUIESCE_LIMIT_MS);
    }
}

/* The network goes at once, and the machine soon after, whatever the clients and the guest do. */
static void halt(CordonSupervisor *supervisor, const char *end, const char *why)
{
    supervisor->halt = json_pack("{ss so}", "end", end, "why", cordon_json_from_bytes(why));
    cordon_supervisor_cut_network(supervisor);
    for (guint i = 0; i < supervisor->clients->len; i++)
        cordon_supervisor_reply(supervisor->clients->pdata[i],
                                json_pack("{sb sO}", "news", TRUE, "halt", supervisor->halt));
    cordon_supervisor_set_timer(supervisor, &supervisor->deadline,
                                is_lasting(supervisor) ? LASTING_GRACE_MS : COLLECT_GRACE_MS,
                                on_grace_over);
}

void cordon_supervisor_on_network_end(void *data, unsigned events G_GNUC_UNUSED)
{
    CordonSupervisor *supervisor = data;
    gboolean budget = FALSE;
    g_autofree char *why = g_strdup(cordon_network_end_reason(supervisor->network, &budget));

    if (budget) {
        halt(supervisor, "budget", why);
    } else if (!is_lasting(supervisor)) {
        cordon_supervisor_fail(supervisor, why);
    } else {
        /* The machine is sound, and the next start brings it a new gateway. */
        cordon_supervisor_cut_network(supervisor);
        if (!supervisor->stopping) {
            supervisor->failure = g_steal_pointer(&why);
            begin_stopping(supervisor, SIGNAL_LIMIT_MS);
        }
    }
}

static void on_timeout(void *data)
{
    CordonSupervisor *supervisor = data;
    g_autofree char *why = g_strdup_printf("timed out after %" G_GUINT64_FORMAT " s (--timeout)",
                                           supervisor->policy->timeout);

    halt(supervisor, "timeout", why);
}

void cordon_supervisor_start_clock(CordonSupervisor *supervisor)
{
    if (supervisor->deadline == NULL && supervisor->halt == NULL && !supervisor->sealed)
        cordon_supervisor_set_timer(supervisor, &supervisor->deadline,
                                    supervisor->policy->timeout * 1000, on_timeout);
}
