/*
 * cordon-supervisor: one per workspace. It owns the machine, the channel and the gateway, all of
 * which die with it, and serves requests from one event loop. It reads nothing that a guest says
 * on a stream: it passes the stream's descriptor to the client that asked.
 *
 * Descriptor 3 leads to the process that started it. That one sends "boot" and, once the project
 * is packed, "setup"; only then does the control socket open. A disposable workspace ends when
 * that line closes.
 */
#include "supervisor/supervisor.h"

#include "base/error.h"
#include "base/file.h"
#include "base/signals.h"
#include "control/control.h"
#include "print/print.h"
#include "store/record.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    OWNER_FD = 3
};

void cordon_supervisor_reply(CordonClient *client, json_t *body)
{
    if (client != NULL)
        cordon_message_send(client->fd, body, NULL, 0, NULL);
    else
        json_decref(body);
}

void cordon_supervisor_refuse(CordonClient *client, const char *why)
{
    cordon_supervisor_reply(client, json_pack("{so}", "error", cordon_json_from_bytes(why)));
}

void cordon_supervisor_end(CordonSupervisor *supervisor, const char *reason)
{
    if (supervisor->ended == NULL)
        supervisor->ended = g_intern_string(reason);
}

void cordon_supervisor_fail(CordonSupervisor *supervisor, const char *why)
{
    if (supervisor->ended == NULL)
        supervisor->failure = g_strdup(why);
    cordon_supervisor_end(supervisor, "error");
}

void cordon_supervisor_set_timer(CordonSupervisor *supervisor, CordonTimer **timer, guint64 ms,
                                 CordonTimerFunc func)
{
    g_clear_pointer(timer, cordon_timer_free);
    if (ms > 0)
        *timer = cordon_timer_new(supervisor->loop, (unsigned)MIN(ms, G_MAXUINT), func, supervisor);
}

json_t *cordon_supervisor_status(CordonSupervisor *supervisor)
{
    json_t *network = supervisor->network_watch != NULL
                          ? cordon_network_summary(supervisor->network)
                          : json_incref(supervisor->last_summary);

    return json_pack("{ss so* sO* sb}", "accelerator", cordon_accel_name(supervisor->accel),
                     "network", network, "halt", supervisor->halt, "saved",
                     supervisor->stopping && cordon_vm_is_saved(supervisor->folder));
}

static gboolean on_status(CordonClient *client, CordonMessage *request G_GNUC_UNUSED,
                          GError **error G_GNUC_UNUSED)
{
    json_t *status = cordon_supervisor_status(client->supervisor);

    json_object_set_new(status, "memory",
                        json_integer((json_int_t)cordon_vm_memory_used(client->supervisor->vm)));
    cordon_supervisor_reply(client, status);
    return TRUE;
}

static gboolean on_join(CordonClient *client, CordonMessage *request G_GNUC_UNUSED, GError **error)
{
    if (client->supervisor->sealed)
        return cordon_fail(error, "changes are being collected from %s; try again",
                           client->supervisor->workspace->name);
    cordon_supervisor_reply(client, json_object());
    return TRUE;
}

/* From the first request on, the disk may hold work and must outlive a crash. */
static gboolean begin_use(CordonSupervisor *supervisor, GError **error)
{
    if (supervisor->used || supervisor->sealed)
        return TRUE;
    if (!supervisor->internal) {
        if (!cordon_workspace_mark(supervisor->workspace, CORDON_MARK_USED, TRUE, error))
            return FALSE;
        g_clear_pointer(&supervisor->unwanted, g_free);
    }
    supervisor->used = TRUE;
    cordon_supervisor_start_clock(supervisor);
    return TRUE;
}

static gboolean on_service(CordonClient *client, CordonMessage *request, GError **error)
{
    CordonSupervisor *supervisor = client->supervisor;
    gint64 service = cordon_json_int(request->body, "service");
    int fds[CORDON_MAX_SERVICE_STREAMS];

    if (service < CORDON_SERVICE_EXEC || service > CORDON_SERVICE_DIAL)
        return cordon_fail(error, "the supervisor has no such service");
    if (!begin_use(supervisor, error))
        return FALSE;
    if (!cordon_channel_open(supervisor->channel, (CordonService)service, fds))
        return cordon_fail_errno(error, "cannot open a stream to the guest");

    guint n_fds = cordon_service_streams((CordonService)service);
    json_t *reply =
        json_pack("{sO* sO*}", "env", supervisor->environment, "halt", supervisor->halt);
    cordon_message_send(client->fd, reply, fds, n_fds, NULL);
    for (guint i = 0; i < n_fds; i++)
        close(fds[i]);
    return TRUE;
}

static gboolean on_allow(CordonClient *client, CordonMessage *request, GError **error)
{
    CordonSupervisor *supervisor = client->supervisor;
    const char *rule = cordon_json_string(request->body, "rule");

    if (rule == NULL || supervisor->network == NULL)
        return cordon_fail(error, "%s has no network any more", supervisor->workspace->name);
    if (!cordon_network_allow(supervisor->network, rule, error) ||
        !cordon_policy_set(supervisor->policy, "allow", rule, error))
        return FALSE;

    g_autoptr(CordonWorkspace) stored = cordon_workspace_load(supervisor->workspace->name, error);
    if (stored == NULL)
        return FALSE;
    json_object_set_new(stored->facts, "policy", cordon_policy_to_json(supervisor->policy));
    if (!cordon_workspace_save(stored, error))
        return FALSE;
    cordon_supervisor_reply(client, json_object());
    return TRUE;
}

enum {
    STARTING = 1 << 0,
    STANDING_BY = 1 << 1,
    SERVING = 1 << 2
};

static const struct {
    const char *op;
    guint stages; /* in which it is allowed */
    CordonRequestHandler handle;
} requests[] = {
    { "boot", STARTING, cordon_supervisor_boot },
    { "stand-by", STARTING, cordon_supervisor_stand_by },
    { "adopt", STANDING_BY, cordon_supervisor_adopt },
    { "setup", STARTING, cordon_supervisor_setup },
    { "join", SERVING, on_join },
    { "service", SERVING, on_service },
    { "status", SERVING | STANDING_BY, on_status },
    { "allow", SERVING, on_allow },
    { "port", SERVING, cordon_supervisor_port },
    { "save", SERVING, cordon_supervisor_save },
    { "stop", SERVING | STANDING_BY, cordon_supervisor_stop },
    { "close", SERVING, cordon_supervisor_close },
};

static gboolean dispatch(CordonClient *client, CordonMessage *request, GError **error)
{
    const char *op = cordon_json_string(request->body, "op");
    const CordonSupervisor *supervisor = client->supervisor;
    guint stage = supervisor->serving           ? SERVING
                  : supervisor->standby != NULL ? STANDING_BY
                                                : STARTING;

    for (gsize i = 0; i < G_N_ELEMENTS(requests); i++)
        if (g_strcmp0(op, requests[i].op) == 0 && (requests[i].stages & stage) != 0)
            return requests[i].handle(client, request, error);
    return cordon_fail(error,
                       "the supervisor does not know that request; stop and start the workspace");
}

static void client_free(gpointer data)
{
    CordonClient *client = data;

    cordon_watch_free(client->watch);
    close(client->fd);
    g_free(client);
}

static void drop_client(CordonClient *client)
{
    CordonSupervisor *supervisor = client->supervisor;

    if (client == supervisor->waiting)
        supervisor->waiting = NULL;
    if (client == supervisor->owner) {
        supervisor->owner = NULL;
        cordon_supervisor_on_owner_gone(supervisor);
    }
    g_ptr_array_remove_fast(supervisor->clients, client);
}

static void on_request(void *data, unsigned events G_GNUC_UNUSED)
{
    CordonClient *client = data;
    g_auto(CordonMessage) request = { 0 };
    g_autoptr(GError) error = NULL;

    if (client->supervisor->ended != NULL)
        return;
    if (!cordon_message_receive(client->fd, &request, NULL))
        drop_client(client);
    else if (dispatch(client, &request, &error))
        return;
    else if (client->supervisor->serving)
        cordon_supervisor_refuse(client, error->message);
    else {
        client->supervisor->failure_code = error->domain == CORDON_ERROR ? error->code : 0;
        cordon_supervisor_fail(client->supervisor, error->message);
    }
}

static CordonClient *add_client(CordonSupervisor *supervisor, int fd)
{
    CordonClient *client = g_new(CordonClient, 1);

    fcntl(fd, F_SETFD, FD_CLOEXEC);
    *client = (CordonClient){
        supervisor, fd, cordon_watch_new(supervisor->loop, fd, CORDON_READABLE, on_request, client)
    };
    g_ptr_array_add(supervisor->clients, client);
    return client;
}

void cordon_supervisor_on_connection(void *data, unsigned events G_GNUC_UNUSED)
{
    CordonSupervisor *supervisor = data;
    int fd = cordon_control_accept(supervisor->listener);

    if (fd >= 0)
        add_client(supervisor, fd);
}

static void record_end(CordonSupervisor *supervisor)
{
    /* The command may have exited on the refusal, before it could be halted. */
    if (json_object_get(supervisor->last_summary, "spent") != NULL &&
        (g_str_equal(supervisor->ended, "exit") || g_str_equal(supervisor->ended, "signal"))) {
        supervisor->ended = "budget";
        json_integer_set(supervisor->status, CORDON_EXIT_BUDGET);
    }

    json_t *failure =
        supervisor->failure != NULL ? cordon_json_from_bytes(supervisor->failure) : NULL;

    cordon_record_add(supervisor->workspace->dir, "end",
                      json_pack("{ss sO* so* sO*}", "reason", supervisor->ended, "status",
                                supervisor->status, "error", failure, "network",
                                supervisor->last_summary),
                      NULL);
}

/* A disposable machine's disk is never flushed while it runs, and its packs are not either. */
static void settle_disk(const CordonSupervisor *supervisor)
{
    if (supervisor->closing &&
        cordon_workspace_drop_machine(supervisor->workspace, supervisor->verdict, NULL))
        return;
    if (supervisor->used && !supervisor->internal)
        cordon_sync_file_system(supervisor->workspace->dir, NULL);
}

/* Clients hear last, when the lock is free and the folder shows how things stand. */
static void shut_down(CordonSupervisor *supervisor)
{
    g_clear_pointer(&supervisor->listener_watch, cordon_watch_free);
    cordon_close(&supervisor->listener);
    g_clear_pointer(&supervisor->ports, g_ptr_array_unref);
    g_clear_pointer(&supervisor->vm_watch, cordon_watch_free);
    g_clear_pointer(&supervisor->vm, cordon_vm_free);
    g_clear_pointer(&supervisor->channel, cordon_channel_free);
    cordon_supervisor_cut_network(supervisor);
    cordon_supervisor_leave_standby(supervisor);

    if (supervisor->serving && !supervisor->sealed)
        record_end(supervisor);
    settle_disk(supervisor);
    /* An owner that is still packing into the folder will delete it, once it has heard why. */
    if (supervisor->unwanted != NULL && (supervisor->serving || supervisor->owner == NULL))
        cordon_remove_tree(supervisor->unwanted, NULL);

    json_t *status = cordon_supervisor_status(supervisor);
    cordon_close(&supervisor->lock);
    if (supervisor->failure == NULL)
        cordon_supervisor_reply(g_steal_pointer(&supervisor->waiting), json_incref(status));
    json_decref(status);
    const char *why =
        supervisor->failure != NULL ? supervisor->failure : "the workspace was stopped";
    for (guint i = 0; i < supervisor->clients->len; i++)
        cordon_supervisor_reply(supervisor->clients->pdata[i],
                                json_pack("{so si}", "error", cordon_json_from_bytes(why), "code",
                                          supervisor->failure_code));
}

static void raise_descriptor_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

int main(void)
{
    static CordonSupervisor supervisor = { .listener = -1, .lock = -1 };

    cordon_print_notices();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    raise_descriptor_limit();
    supervisor.loop = cordon_loop_new();
    if (supervisor.loop == NULL || fcntl(OWNER_FD, F_GETFD) < 0) {
        g_printerr("cordon-supervisor is started by cordon\n");
        return CORDON_EXIT_FAILURE;
    }
    supervisor.clients = g_ptr_array_new_with_free_func(client_free);
    supervisor.owner = add_client(&supervisor, OWNER_FD);
    int signals = cordon_signals_catch(NULL);
    if (signals >= 0)
        supervisor.signal_watch = cordon_watch_new(supervisor.loop, signals, CORDON_READABLE,
                                                   cordon_supervisor_on_signal, &supervisor);
    while (supervisor.ended == NULL)
        cordon_loop_iterate(supervisor.loop, -1);
    shut_down(&supervisor);
    return supervisor.failure != NULL ? CORDON_EXIT_FAILURE : 0;
}
