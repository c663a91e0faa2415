#include "supervisor/supervisor.h"

#include "base/file.h"
#include "control/control.h"

#include <fcntl.h>
#include <unistd.h>

/* Requests are never raised. */
G_STATIC_ASSERT(ON_BOOT <= 32);

void cordon_supervisor_raise(CordonSupervisor *supervisor, CordonEvent event)
{
    supervisor->raised |= 1U << event;
}

void cordon_supervisor_raise_failure(CordonSupervisor *supervisor, GError *cause)
{
    if (supervisor->trouble == NULL)
        supervisor->trouble = cause;
    else
        g_error_free(cause);
    cordon_supervisor_raise(supervisor, ON_FAILURE);
}

CordonEvent cordon_supervisor_take_event(CordonSupervisor *supervisor)
{
    int first = g_bit_nth_lsf(supervisor->raised, -1);

    if (first < 0)
        return ON_NOTHING;
    supervisor->raised &= ~(1U << first);
    return (CordonEvent)first;
}

gboolean cordon_supervisor_admits(const CordonSupervisor *supervisor)
{
    const CordonTransition *row =
        cordon_transition_find(supervisor->state, supervisor->kind, ON_TRAFFIC);

    return row != NULL && row->action == DO_ADMIT && cordon_network_is_open(supervisor->network);
}

static void set_timer(CordonSupervisor *supervisor, CordonTimer **timer, guint64 ms,
                      CordonTimerFunc func)
{
    g_clear_pointer(timer, cordon_timer_free);
    if (ms > 0)
        *timer = cordon_timer_new(supervisor->loop, (unsigned)MIN(ms, G_MAXUINT), func, supervisor);
}

static void ring(CordonSupervisor *supervisor, CordonTimer **timer, CordonEvent event)
{
    g_clear_pointer(timer, cordon_timer_free);
    cordon_supervisor_raise(supervisor, event);
}

static void on_late(void *data)
{
    ring(data, &((CordonSupervisor *)data)->patience, ON_LATE);
}

static void on_timeout(void *data)
{
    ring(data, &((CordonSupervisor *)data)->deadline, ON_TIMEOUT);
}

static void on_grace_over(void *data)
{
    ring(data, &((CordonSupervisor *)data)->deadline, ON_GRACE_OVER);
}

void cordon_supervisor_set_patience(CordonSupervisor *supervisor, guint64 ms)
{
    /* The old wait may just have run out, and must not cut the new one short. */
    supervisor->raised &= ~(1U << ON_LATE);
    set_timer(supervisor, &supervisor->patience, ms, on_late);
}

void cordon_supervisor_set_grace(CordonSupervisor *supervisor, guint64 ms)
{
    set_timer(supervisor, &supervisor->deadline, ms, on_grace_over);
}

void cordon_supervisor_start_clock(CordonSupervisor *supervisor)
{
    set_timer(supervisor, &supervisor->deadline, supervisor->policy->timeout * 1000, on_timeout);
}

static void on_readable(void *data, unsigned events G_GNUC_UNUSED)
{
    ((CordonClient *)data)->readable = TRUE;
}

CordonClient *cordon_supervisor_add_client(CordonSupervisor *supervisor, int fd)
{
    CordonClient *client = g_new(CordonClient, 1);

    fcntl(fd, F_SETFD, FD_CLOEXEC);
    *client = (CordonClient){ fd, cordon_watch_new(supervisor->loop, fd, CORDON_READABLE,
                                                   on_readable, client) };
    g_ptr_array_add(supervisor->clients, client);
    return client;
}

static void on_connection(void *data, unsigned events G_GNUC_UNUSED)
{
    CordonSupervisor *supervisor = data;
    int fd = cordon_control_accept(supervisor->listener);

    if (fd >= 0)
        cordon_supervisor_add_client(supervisor, fd);
}

void cordon_supervisor_accept_clients(CordonSupervisor *supervisor)
{
    supervisor->listener_watch = cordon_watch_new(supervisor->loop, supervisor->listener,
                                                  CORDON_READABLE, on_connection, supervisor);
}

void cordon_supervisor_close_listener(CordonSupervisor *supervisor)
{
    g_clear_pointer(&supervisor->listener_watch, cordon_watch_free);
    cordon_close(&supervisor->listener);
}

void cordon_client_free(gpointer client)
{
    cordon_watch_free(((CordonClient *)client)->watch);
    close(((CordonClient *)client)->fd);
    g_free(client);
}

void cordon_client_reply(CordonClient *client, json_t *body)
{
    g_autoptr(GError) error = NULL;

    if (client == NULL)
        json_decref(body);
    else if (!cordon_message_send(client->fd, body, NULL, 0,
                                  &error)) /* it must not wait for ever */
        cordon_message_send(client->fd, json_pack("{ss}", "error", error->message), NULL, 0, NULL);
}

void cordon_client_refuse(CordonClient *client, CordonErrorCode code, const char *why)
{
    cordon_client_reply(client,
                        json_pack("{so si}", "error", cordon_json_from_bytes(why), "code", code));
}

void cordon_supervisor_cut_network(CordonSupervisor *supervisor)
{
    g_clear_pointer(&supervisor->network_watch, cordon_watch_free);
    if (supervisor->network != NULL)
        cordon_network_stop(supervisor->network);
}

json_t *cordon_supervisor_status(const CordonSupervisor *supervisor)
{
    gboolean networked =
        supervisor->kind != CORDON_KIND_SEALED && !(supervisor->state & (S_STANDBY | S_UNSTARTED));

    return json_pack("{ss sO* so* sO* sb}", "accelerator", cordon_accel_name(supervisor->accel),
                     "placeholders", supervisor->environment, "network",
                     networked ? cordon_network_summary(supervisor->network) : NULL, "halt",
                     supervisor->halt, "saved",
                     supervisor->state == S_KEPT && cordon_vm_is_saved(supervisor->folder));
}

/* Loaded anew, since clients add facts of their own. */
gboolean cordon_supervisor_save_policy(const CordonSupervisor *supervisor, GError **error)
{
    g_autoptr(CordonWorkspace) stored = cordon_workspace_load(supervisor->workspace->name, error);

    if (stored == NULL)
        return FALSE;
    json_object_set_new(stored->facts, "policy", cordon_policy_to_json(supervisor->policy));
    return cordon_workspace_save(stored, error);
}
