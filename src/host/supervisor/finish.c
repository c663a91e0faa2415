#include "supervisor/finish.h"

#include "base/error.h"
#include "base/file.h"
#include "store/record.h"
#include "supervisor/standby.h"

#include <unistd.h>

static void cut_off(CordonSupervisor *supervisor)
{
    cordon_supervisor_close_listener(supervisor);
    g_clear_pointer(&supervisor->ports, g_ptr_array_unref);
    cordon_supervisor_cut_network(supervisor);
}

static void end_machine(CordonSupervisor *supervisor)
{
    g_clear_pointer(&supervisor->vm_watch, cordon_watch_free);
    g_clear_pointer(&supervisor->vm, cordon_vm_free);
    g_clear_pointer(&supervisor->channel, cordon_channel_free);
    cordon_standby_leave(supervisor);
}

static const char *name_end(const CordonSupervisor *supervisor)
{
    if (supervisor->reason != NULL)
        return supervisor->reason;
    if (supervisor->halt != NULL)
        return cordon_json_string(supervisor->halt, "end");
    return supervisor->state == S_KEPT && cordon_kind_is_lasting(supervisor->kind) ? "stopped"
                                                                                   : "interrupted";
}

static void record_end(CordonSupervisor *supervisor)
{
    json_t *network = cordon_network_summary(supervisor->network);
    const char *reason = name_end(supervisor);

    /* The command may have exited on the refusal, before it could be halted. */
    if (json_object_get(network, "spent") != NULL &&
        (g_str_equal(reason, "exit") || g_str_equal(reason, "signal"))) {
        reason = "budget";
        json_integer_set(supervisor->status, CORDON_EXIT_BUDGET);
    }

    json_t *failure =
        supervisor->failure != NULL ? cordon_json_from_bytes(supervisor->failure) : NULL;

    cordon_record_add(supervisor->workspace->dir, "end",
                      json_pack("{ss sO* so* so}", "reason", reason, "status", supervisor->status,
                                "error", failure, "network", network),
                      NULL);
}

static void remove_unwanted(const CordonSupervisor *supervisor)
{
    if (supervisor->unwanted != NULL)
        cordon_remove_tree(supervisor->unwanted, NULL);
}

static gboolean drop_disk(const CordonSupervisor *supervisor)
{
    return supervisor->state == S_JUDGED &&
           cordon_workspace_drop_machine(supervisor->workspace, supervisor->verdict, NULL);
}

static void settle_used_disk(const CordonSupervisor *supervisor, gboolean dropped)
{
    /* A disposable machine's disk is never flushed while it runs, and its packs are not either. */
    if (supervisor->kind == CORDON_KIND_ERRAND || supervisor->kind == CORDON_KIND_SEALED)
        remove_unwanted(supervisor);
    else if (!dropped)
        cordon_sync_file_system(supervisor->workspace->dir, NULL);
}

static void settle_disk(const CordonSupervisor *supervisor, gboolean dropped)
{
    if (supervisor->state & (S_KEPT | S_JUDGED))
        settle_used_disk(supervisor, dropped);
    /* An owner that is still packing into the folder will delete it, once it has heard why. */
    else if (supervisor->state == S_UNUSED || supervisor->owner == NULL)
        remove_unwanted(supervisor);
}

/* Clients hear last, when the lock is free and the folder shows how things stand. */
static void tell_clients(CordonSupervisor *supervisor)
{
    const char *why =
        supervisor->failure != NULL ? supervisor->failure : "the workspace was stopped";
    json_t *status = cordon_supervisor_status(supervisor);

    cordon_close(&supervisor->lock);
    cordon_client_reply(supervisor->failure == NULL ? supervisor->waiting : NULL, status);
    for (guint i = 0; i < supervisor->clients->len; i++)
        cordon_client_reply(supervisor->clients->pdata[i],
                            json_pack("{so si}", "error", cordon_json_from_bytes(why), "code",
                                      supervisor->failure_code));
}

void cordon_supervisor_finish(CordonSupervisor *supervisor)
{
    cut_off(supervisor);
    if (supervisor->state != S_UNSTARTED && supervisor->kind != CORDON_KIND_SEALED)
        record_end(supervisor);

    /* With no network and no disk that anyone will read, the machine need not be waited for. */
    gboolean dropped = drop_disk(supervisor);

    if (!dropped) {
        end_machine(supervisor);
        /* NFS keeps a folder for as long as a file in it is open. */
        dropped = drop_disk(supervisor);
    }
    settle_disk(supervisor, dropped);
    close(STDERR_FILENO);
    tell_clients(supervisor);
    end_machine(supervisor);
}
