/*
 * A supervisor with a machine and no workspace yet; see standby.h.
 *
 * Most of an emulated start is spent translating the guest's code, so a standby first rehearses:
 * it goes through a setup with no project and runs `true`. Nothing of the user's is involved, and
 * the real setup brings the time and a new seed.
 */
#include "supervisor/supervisor.h"

#include "base/error.h"
#include "base/file.h"
#include "base/process.h"
#include "control/control.h"
#include "wire/service.h"

#include <sys/socket.h>
#include <unistd.h>

enum {
    REHEARSAL_LIMIT_MS = 60 * 1000,
    SETTLE_MS = 1000 /* for the guest to write back what the rehearsal left */
};

struct CordonStandby {
    CordonWorkspace *workspace;
    json_t *need;
    guint64 life_ms;
    int streams[CORDON_MAX_SERVICE_STREAMS]; /* the rehearsal's */
    CordonWatch *watch;
};

static void on_expiry(void *data)
{
    cordon_supervisor_end(data, "expired");
}

static void on_settled(void *data)
{
    CordonSupervisor *supervisor = data;

    if (!cordon_vm_pause(supervisor->vm, NULL))
        cordon_supervisor_end(supervisor, "error");
    cordon_supervisor_set_timer(supervisor, &supervisor->deadline, supervisor->standby->life_ms,
                                on_expiry);
}

static void end_rehearsal(CordonStandby *standby)
{
    g_clear_pointer(&standby->watch, cordon_watch_free);
    for (gsize i = 0; i < G_N_ELEMENTS(standby->streams); i++)
        cordon_close(&standby->streams[i]);
}

/* Clients that came meanwhile have been waiting in the socket's queue. */
static void on_rehearsed(void *data, unsigned events G_GNUC_UNUSED)
{
    CordonSupervisor *supervisor = data;

    end_rehearsal(supervisor->standby);
    supervisor->listener_watch =
        cordon_watch_new(supervisor->loop, supervisor->listener, CORDON_READABLE,
                         cordon_supervisor_on_connection, supervisor);
    cordon_supervisor_set_timer(supervisor, &supervisor->deadline, SETTLE_MS, on_settled);
}

static gboolean rehearse(CordonSupervisor *supervisor, GError **error)
{
    const CordonSetup setup = { .hostname = "standby", .rehearsal = true };
    const CordonExecRequest command = { .flags = CORDON_EXEC_LAST, .argv = CORDON_STRV("true") };
    CordonStandby *standby = supervisor->standby;

    if (!cordon_channel_setup(supervisor->channel, &setup) ||
        !cordon_channel_open(supervisor->channel, CORDON_SERVICE_EXEC, standby->streams) ||
        !cordon_exec_request_send(standby->streams[CORDON_EXEC_CONTROL], &command))
        return cordon_fail_errno(error, "cannot rehearse");
    shutdown(standby->streams[CORDON_EXEC_STDIO], SHUT_WR);
    standby->watch = cordon_watch_new(supervisor->loop, standby->streams[CORDON_EXEC_CONTROL],
                                      CORDON_READABLE, on_rehearsed, supervisor);
    cordon_supervisor_set_timer(supervisor, &supervisor->deadline, REHEARSAL_LIMIT_MS, on_expiry);
    return TRUE;
}

/* As "boot", with {"need", "life"}. The sender is not an owner, and may go. */
gboolean cordon_supervisor_stand_by(CordonClient *client, CordonMessage *request, GError **error)
{
    CordonSupervisor *supervisor = client->supervisor;
    CordonWorkspace *workspace = cordon_workspace_load(CORDON_STANDBY_NAME, error);

    if (workspace == NULL)
        return FALSE;
    supervisor->owner = NULL;
    supervisor->standby = g_new(CordonStandby, 1);
    *supervisor->standby =
        (CordonStandby){ .workspace = workspace,
                         .need = json_incref(json_object_get(request->body, "need")),
                         .life_ms = (guint64)cordon_json_int(request->body, "life") * 1000,
                         .streams = { -1, -1, -1 } };
    supervisor->listener = cordon_control_listen(workspace, error);
    return supervisor->listener >= 0 && cordon_supervisor_boot(client, request, error) &&
           rehearse(supervisor, error);
}

void cordon_supervisor_leave_standby(CordonSupervisor *supervisor)
{
    g_autofree CordonStandby *standby = g_steal_pointer(&supervisor->standby);

    if (standby == NULL)
        return;
    g_autofree char *facts = cordon_workspace_path(standby->workspace, CORDON_WORKSPACE_FACTS);

    end_rehearsal(standby);
    g_clear_pointer(&supervisor->deadline, cordon_timer_free);
    g_clear_pointer(&supervisor->listener_watch, cordon_watch_free);
    cordon_close(&supervisor->listener);
    /* The lock file stays, or two standbys could each hold one. */
    cordon_workspace_drop_machine(standby->workspace, CORDON_VERDICT_INCOMPLETE, NULL);
    unlink(facts);
    cordon_workspace_free(standby->workspace);
    json_decref(standby->need);
}

/* {"need", "folder", "unwanted"} and the new workspace's lock. Next comes "setup". */
gboolean cordon_supervisor_adopt(CordonClient *client, CordonMessage *request, GError **error)
{
    CordonSupervisor *supervisor = client->supervisor;
    g_autofree char *folder = cordon_json_to_bytes(json_object_get(request->body, "folder"));

    if (folder == NULL || request->n_fds != 1 ||
        !json_equal(supervisor->standby->need, json_object_get(request->body, "need")))
        return cordon_fail(error, "the standby is not the machine that is needed");
    if (!cordon_vm_continue(supervisor->vm, error) ||
        !cordon_vm_move(supervisor->vm, folder, error))
        return FALSE;

    cordon_supervisor_leave_standby(supervisor);
    cordon_close(&supervisor->lock);
    supervisor->lock = g_steal_fd(&request->fds[0]);
    g_free(supervisor->folder);
    supervisor->folder = g_steal_pointer(&folder);
    g_free(supervisor->unwanted);
    supervisor->unwanted = cordon_json_to_bytes(json_object_get(request->body, "unwanted"));

    /* Whoever else had connected, perhaps to adopt it too, has no part in this workspace. */
    for (guint i = supervisor->clients->len; i-- > 0;)
        if (supervisor->clients->pdata[i] != client)
            g_ptr_array_remove_index_fast(supervisor->clients, i);
    supervisor->owner = client;
    cordon_supervisor_reply(client, json_object());
    return TRUE;
}
