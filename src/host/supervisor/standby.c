#include "supervisor/standby.h"

#include "base/error.h"
#include "base/file.h"
#include "base/process.h"
#include "control/control.h"
#include "supervisor/start.h"
#include "wire/service.h"

#include <sys/socket.h>
#include <unistd.h>

enum {
    REHEARSAL_LIMIT_MS = 60 * 1000,
    SETTLE_MS = 1000 /* for the guest to write back what the rehearsal left */
};

struct CordonStandby {
    CordonWorkspace *workspace;
    guint64 life_ms;
    int streams[CORDON_MAX_SERVICE_STREAMS]; /* the rehearsal's */
    CordonWatch *watch;
};

static void end_rehearsal(CordonStandby *standby)
{
    g_clear_pointer(&standby->watch, cordon_watch_free);
    for (gsize i = 0; i < G_N_ELEMENTS(standby->streams); i++)
        cordon_close(&standby->streams[i]);
}

static void on_rehearsed(void *data, unsigned events G_GNUC_UNUSED)
{
    cordon_supervisor_raise(data, ON_REHEARSED);
}

/* Clients that came meanwhile have been waiting in the socket's queue. */
gboolean cordon_do_settle(const CordonTurn *turn)
{
    end_rehearsal(turn->supervisor->standby);
    cordon_supervisor_accept_clients(turn->supervisor);
    cordon_supervisor_set_patience(turn->supervisor, SETTLE_MS);
    return TRUE;
}

gboolean cordon_do_pause(const CordonTurn *turn)
{
    cordon_supervisor_set_patience(turn->supervisor, turn->supervisor->standby->life_ms);
    return cordon_vm_pause(turn->supervisor->vm, turn->error);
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
    cordon_supervisor_set_patience(supervisor, REHEARSAL_LIMIT_MS);
    return TRUE;
}

gboolean cordon_do_stand_by(const CordonTurn *turn)
{
    CordonSupervisor *supervisor = turn->supervisor;
    const CordonMessage *request = turn->request;
    GError **error = turn->error;
    CordonWorkspace *workspace =
        cordon_workspace_load(cordon_json_string(request->body, "name"), error);

    if (workspace == NULL)
        return FALSE;
    supervisor->owner = NULL;
    supervisor->standby = g_new(CordonStandby, 1);
    *supervisor->standby =
        (CordonStandby){ .workspace = workspace,
                         .life_ms = (guint64)cordon_json_int(request->body, "life") * 1000,
                         .streams = { -1, -1, -1 } };
    supervisor->listener = cordon_control_listen(workspace, CORDON_CONTROL_SOCKET, error);
    if (supervisor->listener < 0)
        return FALSE;
    /* A run that wants the machine ends the delay. */
    g_poll(&(GPollFD){ .fd = supervisor->listener, .events = G_IO_IN }, 1,
           (int)cordon_json_int(request->body, "delay_ms"));
    return cordon_do_boot(turn) && rehearse(supervisor, error);
}

void cordon_standby_leave(CordonSupervisor *supervisor)
{
    g_autofree CordonStandby *standby = g_steal_pointer(&supervisor->standby);

    if (standby == NULL)
        return;
    g_autofree char *facts = cordon_workspace_path(standby->workspace, CORDON_WORKSPACE_FACTS);

    end_rehearsal(standby);
    cordon_supervisor_set_patience(supervisor, 0);
    cordon_supervisor_close_listener(supervisor);
    /* The lock file stays, or two standbys could each hold one. */
    cordon_workspace_drop_machine(standby->workspace, CORDON_VERDICT_INCOMPLETE, NULL);
    unlink(facts);
    cordon_workspace_free(standby->workspace);
}

gboolean cordon_do_adopt(const CordonTurn *turn)
{
    CordonSupervisor *supervisor = turn->supervisor;
    CordonClient *client = turn->client;
    CordonMessage *request = turn->request;
    GError **error = turn->error;
    g_autofree char *folder = cordon_json_to_bytes(json_object_get(request->body, "folder"));

    if (folder == NULL || request->n_fds != 1 ||
        !json_equal(json_object_get(supervisor->standby->workspace->facts, "standby"),
                    json_object_get(request->body, "need")))
        return cordon_fail(error, "the standby is not the machine that is needed");
    if (!cordon_vm_continue(supervisor->vm, error) ||
        !cordon_vm_move(supervisor->vm, folder, error))
        return FALSE;

    cordon_standby_leave(supervisor);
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
    cordon_client_reply(client, json_object());
    return TRUE;
}
