#include "supervisor/start.h"

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "changes/base.h"
#include "control/control.h"
#include "control/host-locale.h"
#include "os/os.h"
#include "supervisor/network-guest.h"
#include "supervisor/ports.h"

#include <fcntl.h>
#include <sys/socket.h>

enum {
    BOOT_LIMIT_MS = 300 * 1000
};

static int on_connect(void *data, const char *name, uint16_t port)
{
    CordonSupervisor *supervisor = data;
    int pair[2];

    if (!cordon_supervisor_admits(supervisor) || cordon_os_stream_pair(pair) < 0)
        return -1;
    cordon_network_connect(supervisor->network, name, port, pair[0]);
    return pair[1];
}

static void on_lookup(void *data, const char *name, uint16_t type)
{
    CordonSupervisor *supervisor = data;

    if (cordon_supervisor_admits(supervisor))
        cordon_network_lookup(supervisor->network, name, type);
}

static void on_ready(void *data)
{
    cordon_supervisor_raise(data, ON_READY);
}

static void on_quiesced(void *data)
{
    cordon_supervisor_raise(data, ON_QUIESCED);
}

static void on_channel_failed(void *data, const char *why)
{
    CordonSupervisor *supervisor = data;
    GError *error = NULL;

    if (cordon_os_is_hung_up(cordon_vm_channel_fd(supervisor->vm)))
        cordon_vm_explain_end(supervisor->vm, &error);
    else
        cordon_fail(&error, "the guest failed: %s", why);
    g_strdelimit(error->message, "\n", ' ');
    cordon_supervisor_raise_failure(supervisor, error);
}

static void on_vm_event(void *data, unsigned events G_GNUC_UNUSED)
{
    CordonSupervisor *supervisor = data;
    GError *error = NULL;

    if (!cordon_vm_check(supervisor->vm, &error))
        cordon_supervisor_raise_failure(supervisor, error);
}

static void on_network_end(void *data, unsigned events G_GNUC_UNUSED)
{
    CordonSupervisor *supervisor = data;

    g_clear_pointer(&supervisor->network_watch, cordon_watch_free);
    cordon_supervisor_raise(
        supervisor, cordon_network_is_spent(supervisor->network) ? ON_BUDGET : ON_GATEWAY_LOST);
}

static gboolean send_setup(CordonSupervisor *supervisor, GError **error)
{
    const CordonPolicy *policy = supervisor->policy;
    g_autoptr(GArray) ports = g_array_new(FALSE, FALSE, sizeof(guint16));
    const json_t *locale = json_object_get(supervisor->workspace->facts, "locale");
    g_auto(GStrv) variables = cordon_json_to_strv(json_object_get(locale, "variables"));
    g_autoptr(GBytes) zone = cordon_host_locale_read_zone(locale);
    CordonSetup setup = { .hostname = supervisor->workspace->name,
                          .project = supervisor->workspace->project,
                          .locale = (const char *const *)variables,
                          .zone = cordon_json_string(locale, "zone") };

    if (zone != NULL)
        setup.zone_data = g_bytes_get_data(zone, &setup.zone_size);
    if (setup.project != NULL)
        setup.read_only = (const char *const *)policy->ro->pdata;
    if (supervisor->kind != CORDON_KIND_SEALED) {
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

static gboolean wake_guest(CordonSupervisor *supervisor, GError **error)
{
    if (supervisor->started != CORDON_VM_RESTORE)
        return send_setup(supervisor, error);
    if (!cordon_vm_continue(supervisor->vm, error))
        return FALSE;
    cordon_channel_resume(supervisor->channel, supervisor->workspace->name);
    return TRUE;
}

gboolean cordon_do_serve(const CordonTurn *turn)
{
    CordonSupervisor *supervisor = turn->supervisor;

    cordon_supervisor_set_patience(supervisor, 0);
    supervisor->listener =
        cordon_control_listen(supervisor->workspace, CORDON_CONTROL_SOCKET, turn->error);
    if (supervisor->listener < 0 || !wake_guest(supervisor, turn->error))
        return FALSE;
    cordon_supervisor_accept_clients(supervisor);
    cordon_client_reply(g_steal_pointer(&supervisor->waiting),
                        json_pack("{sb}", "booted", supervisor->started == CORDON_VM_BOOT));
    return TRUE;
}

gboolean cordon_do_serve_again(const CordonTurn *turn)
{
    cordon_supervisor_start_clock(turn->supervisor);
    return cordon_do_serve(turn);
}

static CordonVmStart choose_start(const CordonSupervisor *supervisor, gboolean from_disk)
{
    if (supervisor->kind != CORDON_KIND_RESUMED && supervisor->kind != CORDON_KIND_SEALED)
        return CORDON_VM_RESUME;
    return !from_disk && cordon_vm_is_saved(supervisor->folder) ? CORDON_VM_RESTORE
                                                                : CORDON_VM_BOOT;
}

static gboolean start_vm(CordonSupervisor *supervisor, json_t *request, GError **error)
{
    json_t *shape = json_object_get(request, "machine");
    g_autofree char *kernel = cordon_json_to_bytes(json_object_get(shape, "kernel"));
    g_auto(GStrv) images = cordon_json_to_strv(json_object_get(shape, "images"));
    const char *accel = cordon_json_string(shape, "accelerator");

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

    if (!cordon_arch_from_json(shape, &machine.arch, error))
        return FALSE;
    supervisor->started = choose_start(supervisor, cordon_json_bool(request, "boot"));
    supervisor->vm = cordon_vm_start(&machine, supervisor->folder, supervisor->started,
                                     cordon_kind_is_lasting(supervisor->kind), error);
    return supervisor->vm != NULL;
}

static gboolean watch_vm(CordonSupervisor *supervisor, GError **error)
{
    static const CordonChannelEvents events = { .ready = on_ready,
                                                .quiesced = on_quiesced,
                                                .connect = on_connect,
                                                .lookup = on_lookup,
                                                .failed = on_channel_failed };
    static const CordonPhase phases[] = {
        [CORDON_VM_RESUME] = CORDON_PHASE_READY,
        [CORDON_VM_BOOT] = CORDON_PHASE_BOOTING,
        [CORDON_VM_RESTORE] = CORDON_PHASE_QUIESCED,
    };
    int channel = fcntl(cordon_vm_channel_fd(supervisor->vm), F_DUPFD_CLOEXEC, 3);

    if (channel < 0)
        return cordon_fail_errno(error, "cannot open the channel");
    supervisor->channel = cordon_channel_new(supervisor->loop, channel, phases[supervisor->started],
                                             &events, supervisor);
    supervisor->vm_watch = cordon_watch_new(supervisor->loop, cordon_vm_event_fd(supervisor->vm),
                                            CORDON_READABLE, on_vm_event, supervisor);
    if (supervisor->started == CORDON_VM_BOOT)
        cordon_supervisor_set_patience(supervisor, BOOT_LIMIT_MS);
    else
        cordon_supervisor_raise(supervisor, ON_READY);
    return TRUE;
}

gboolean cordon_do_boot(const CordonTurn *turn)
{
    CordonSupervisor *supervisor = turn->supervisor;
    json_t *request = turn->request->body;
    gint64 kind = cordon_json_int(request, "kind");

    if (kind < 0 || kind >= CORDON_KINDS)
        return cordon_fail(turn->error, "the supervisor knows no such kind of machine");
    supervisor->kind = (CordonKind)kind;
    if (turn->request->n_fds > 0)
        supervisor->lock = g_steal_fd(&turn->request->fds[0]);
    supervisor->folder = cordon_json_to_bytes(json_object_get(request, "folder"));
    supervisor->unwanted = cordon_json_to_bytes(json_object_get(request, "unwanted"));
    if (kind != CORDON_KIND_SEALED &&
        (supervisor->network = cordon_network_start(turn->error)) == NULL)
        return FALSE;
    return start_vm(supervisor, request, turn->error) && watch_vm(supervisor, turn->error);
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
    supervisor->network_watch = cordon_watch_new(supervisor->loop, cordon_network_end_fd(network),
                                                 CORDON_READABLE, on_network_end, supervisor);
    return TRUE;
}

static gboolean attach_packs(CordonSupervisor *supervisor, GError **error)
{
    g_autofree char *cached = cordon_workspace_path(supervisor->workspace, CORDON_PACK_CACHED);
    g_autofree char *run = cordon_workspace_path(supervisor->workspace, CORDON_PACK_RUN);

    return supervisor->workspace->project == NULL ||
           cordon_vm_attach_packs(supervisor->vm, cached, run, error);
}

gboolean cordon_do_configure(const CordonTurn *turn)
{
    CordonSupervisor *supervisor = turn->supervisor;
    GError **error = turn->error;

    supervisor->workspace =
        cordon_workspace_load(cordon_json_string(turn->request->body, "name"), error);
    if (supervisor->workspace == NULL)
        return FALSE;
    supervisor->policy = cordon_policy_from_facts(supervisor->workspace->facts, error);
    if (supervisor->policy == NULL || !cordon_ports_open(supervisor, error) ||
        !attach_packs(supervisor, error))
        return FALSE;
    supervisor->waiting = turn->client;
    return supervisor->kind == CORDON_KIND_SEALED ||
           configure_network(supervisor, turn->request, error);
}
