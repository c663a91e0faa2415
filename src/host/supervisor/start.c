/* Bringing a machine up: "boot" starts it, and "setup" makes it one particular workspace. */
#include "supervisor/supervisor.h"

#include "base/error.h"
#include "base/file.h"
#include "changes/base.h"
#include "control/control.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

enum {
    BOOT_LIMIT_MS = 300 * 1000
};

static int on_connect(void *data, const char *name, uint16_t port)
{
    CordonSupervisor *supervisor = data;
    int pair[2];

    if (supervisor->network == NULL || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return -1;
    cordon_network_connect(supervisor->network, name, port, pair[0]);
    return pair[1];
}

static void on_lookup(void *data, const char *name, uint16_t type)
{
    CordonSupervisor *supervisor = data;

    if (supervisor->network != NULL)
        cordon_network_lookup(supervisor->network, name, type);
}

static void on_channel_failed(void *data, const char *why)
{
    CordonSupervisor *supervisor = data;
    struct pollfd channel = { .fd = cordon_vm_channel_fd(supervisor->vm) };
    g_autoptr(GError) error = NULL;

    if (poll(&channel, 1, 0) > 0)
        cordon_vm_explain_end(supervisor->vm, &error);
    else
        cordon_fail(&error, "the guest failed: %s", why);
    g_strdelimit(error->message, "\n", ' ');
    cordon_supervisor_fail(supervisor, error->message);
}

static void on_vm_event(void *data, unsigned events G_GNUC_UNUSED)
{
    CordonSupervisor *supervisor = data;
    g_autoptr(GError) error = NULL;

    if (!cordon_vm_check(supervisor->vm, &error))
        cordon_supervisor_fail(supervisor, error->message);
}

static gboolean send_setup(CordonSupervisor *supervisor, GError **error)
{
    const CordonPolicy *policy = supervisor->policy;
    g_autoptr(GArray) ports = g_array_new(FALSE, FALSE, sizeof(guint16));
    CordonSetup setup = { .hostname = supervisor->workspace->name,
                          .project = supervisor->workspace->project };

    if (setup.project != NULL)
        setup.read_only = (const char *const *)policy->ro->pdata;
    if (supervisor->network != NULL) {
        g_array_append_vals(ports, policy->host_ports->data, policy->host_ports->len);
        if (policy->local_models->len > 0)
            g_array_append_val(ports, (guint16){ CORDON_BRIDGE_PORT });
        setup.ca = cordon_network_certificate(supervisor->network);
        setup.java_trust = policy->rules->len > 0;
        setup.ports = (const guint16 *)ports->data;
        setup.n_ports = ports->len;
    }
    return cordon_channel_setup(supervisor->channel, &setup) ||
           cordon_fail_errno(error, "cannot set the guest up");
}

static gboolean begin_serving(CordonSupervisor *supervisor, GError **error)
{
    supervisor->listener = cordon_control_listen(supervisor->workspace, error);
    if (supervisor->listener < 0)
        return FALSE;
    supervisor->listener_watch =
        cordon_watch_new(supervisor->loop, supervisor->listener, CORDON_READABLE,
                         cordon_supervisor_on_connection, supervisor);

    if (supervisor->started == CORDON_VM_RESTORE) {
        if (!cordon_vm_continue(supervisor->vm, error))
            return FALSE;
        cordon_channel_resume(supervisor->channel, supervisor->workspace->name);
    } else if (!send_setup(supervisor, error)) {
        return FALSE;
    }
    supervisor->serving = TRUE;
    if (supervisor->workspace->lasting && supervisor->unwanted == NULL)
        cordon_supervisor_start_clock(supervisor);
    cordon_supervisor_reply(g_steal_pointer(&supervisor->waiting),
                            json_pack("{sb}", "booted", supervisor->started == CORDON_VM_BOOT));
    return TRUE;
}

static void on_ready(void *data)
{
    CordonSupervisor *supervisor = data;
    g_autoptr(GError) error = NULL;

    g_clear_pointer(&supervisor->patience, cordon_timer_free);
    if (supervisor->workspace != NULL && supervisor->ended == NULL &&
        !begin_serving(supervisor, &error))
        cordon_supervisor_fail(supervisor, error->message);
}

static void on_boot_late(void *data)
{
    cordon_supervisor_fail(data, "the guest did not finish booting; run `cordon doctor`");
}

static gboolean start_vm(CordonSupervisor *supervisor, json_t *request, GError **error)
{
    json_t *shape = json_object_get(request, "machine");
    g_autofree char *kernel = cordon_json_to_bytes(json_object_get(shape, "kernel"));
    g_auto(GStrv) images = cordon_json_to_strv(json_object_get(shape, "images"));
    const char *accel = cordon_json_string(shape, "accelerator");
    gboolean lasting = cordon_json_bool(request, "lasting");

    if (kernel == NULL || accel == NULL || !cordon_accel_parse(accel, &supervisor->accel, NULL))
        return cordon_fail(error, "the workspace's description of its machine is damaged");
    CordonMachine machine = {
        .accel = supervisor->accel,
        .cpus = (guint)cordon_json_int(shape, "cpus"),
        .memory = (guint64)cordon_json_int(shape, "memory"),
        .disk = (guint64)cordon_json_int(shape, "disk"),
        .kernel = kernel,
        .images = (const char *const *)images,
    };

    supervisor->started = cordon_json_bool(request, "fresh") ? CORDON_VM_RESUME : CORDON_VM_BOOT;
    if (supervisor->started == CORDON_VM_BOOT && !cordon_json_bool(request, "boot") &&
        cordon_vm_is_saved(supervisor->folder))
        supervisor->started = CORDON_VM_RESTORE;
    supervisor->vm =
        cordon_vm_start(&machine, supervisor->folder, supervisor->started, lasting, error);
    return supervisor->vm != NULL;
}

/* {"machine", "folder", "fresh", "boot", "lasting", "sealed", "unwanted"} and the lock. No reply.
 */
gboolean cordon_supervisor_boot(CordonClient *client, CordonMessage *request, GError **error)
{
    static const CordonChannelEvents events = { .ready = on_ready,
                                                .quiesced = cordon_supervisor_on_quiesced,
                                                .connect = on_connect,
                                                .lookup = on_lookup,
                                                .failed = on_channel_failed };
    static const CordonPhase phases[] = {
        [CORDON_VM_RESUME] = CORDON_PHASE_READY,
        [CORDON_VM_BOOT] = CORDON_PHASE_BOOTING,
        [CORDON_VM_RESTORE] = CORDON_PHASE_QUIESCED,
    };
    CordonSupervisor *supervisor = client->supervisor;

    g_assert(supervisor->vm == NULL);
    if (request->n_fds > 0)
        supervisor->lock = g_steal_fd(&request->fds[0]);
    supervisor->folder = cordon_json_to_bytes(json_object_get(request->body, "folder"));
    supervisor->unwanted = cordon_json_to_bytes(json_object_get(request->body, "unwanted"));
    supervisor->sealed = cordon_json_bool(request->body, "sealed");
    if (!supervisor->sealed && (supervisor->network = cordon_network_start(error)) == NULL)
        return FALSE;
    if (!start_vm(supervisor, request->body, error))
        return FALSE;

    int channel = fcntl(cordon_vm_channel_fd(supervisor->vm), F_DUPFD_CLOEXEC, 3);
    if (channel < 0)
        return cordon_fail_errno(error, "cannot open the channel");
    supervisor->channel = cordon_channel_new(supervisor->loop, channel, phases[supervisor->started],
                                             &events, supervisor);
    supervisor->vm_watch = cordon_watch_new(supervisor->loop, cordon_vm_event_fd(supervisor->vm),
                                            CORDON_READABLE, on_vm_event, supervisor);
    if (supervisor->started == CORDON_VM_BOOT)
        cordon_supervisor_set_timer(supervisor, &supervisor->patience, BOOT_LIMIT_MS, on_boot_late);
    return TRUE;
}

static gboolean configure_network(CordonSupervisor *supervisor, const CordonMessage *request,
                                  GError **error)
{
    CordonNetwork *network = supervisor->network;

    if (request->n_fds != 1)
        return cordon_fail(error, "the keys did not arrive; raise `ulimit -n`");
    if (!cordon_network_configure(network, supervisor->workspace->name, supervisor->workspace->dir,
                                  supervisor->policy, json_object_get(request->body, "routes"),
                                  request->fds[0], error))
        return FALSE;

    g_auto(GStrv) environment = cordon_network_environment(network);
    supervisor->environment = cordon_json_from_strv((const char *const *)environment);
    supervisor->network_watch =
        cordon_watch_new(supervisor->loop, cordon_network_end_fd(network), CORDON_READABLE,
                         cordon_supervisor_on_network_end, supervisor);
    return TRUE;
}

static gboolean attach_packs(CordonSupervisor *supervisor, GError **error)
{
    g_autofree char *cached = cordon_workspace_path(supervisor->workspace, CORDON_PACK_CACHED);
    g_autofree char *run = cordon_workspace_path(supervisor->workspace, CORDON_PACK_RUN);

    return supervisor->workspace->project == NULL ||
           cordon_vm_attach_packs(supervisor->vm, cached, run, error);
}

/* {"name", "secrets", "internal"}. Replies {"booted"} once services can be opened. */
gboolean cordon_supervisor_setup(CordonClient *client, CordonMessage *request, GError **error)
{
    CordonSupervisor *supervisor = client->supervisor;

    g_assert(supervisor->vm != NULL && supervisor->workspace == NULL);
    supervisor->internal = cordon_json_bool(request->body, "internal");
    supervisor->workspace = cordon_workspace_load(cordon_json_string(request->body, "name"), error);
    if (supervisor->workspace == NULL)
        return FALSE;
    supervisor->policy =
        cordon_policy_from_json(json_object_get(supervisor->workspace->facts, "policy"), error);
    if (supervisor->policy == NULL || !cordon_supervisor_open_ports(supervisor, error) ||
        !attach_packs(supervisor, error))
        return FALSE;
    if (!supervisor->sealed && !configure_network(supervisor, request, error))
        return FALSE;

    supervisor->waiting = client;
    return cordon_channel_phase(supervisor->channel) == CORDON_PHASE_BOOTING ||
           begin_serving(supervisor, error);
}
