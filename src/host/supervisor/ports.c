#include "supervisor/ports.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "os/os.h"

typedef struct {
    CordonSupervisor *supervisor;
    CordonPublish ports;
    int fd;
    CordonWatch *watch;
} Listener;

static void listener_free(gpointer data)
{
    Listener *listener = data;

    cordon_watch_free(listener->watch);
    close(listener->fd);
    g_free(listener);
}

static void on_connection(void *data, unsigned events G_GNUC_UNUSED)
{
    const Listener *listener = data;
    int fd = cordon_os_accept(listener->fd);

    if (fd < 0)
        return;
    /* A workspace that a budget has cut off must not go on talking this way. */
    if (!cordon_supervisor_admits(listener->supervisor)) {
        close(fd);
        return;
    }
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    cordon_channel_dial(listener->supervisor->channel, listener->ports.guest_port, fd);
}

static gboolean is_lent_to_guest(const CordonPolicy *policy, guint16 port)
{
    for (guint i = 0; i < policy->host_ports->len; i++) {
        if (g_array_index(policy->host_ports, guint16, i) == port)
            return TRUE;
    }
    return FALSE;
}

static gboolean publish(CordonSupervisor *supervisor, CordonPublish ports, GError **error)
{
    struct sockaddr_in address = { .sin_family = AF_INET,
                                   .sin_port = htons(ports.host_port),
                                   .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    cordon_autofd int fd = cordon_os_stream_socket(AF_INET, O_NONBLOCK);

    if (is_lent_to_guest(supervisor->policy, ports.host_port))
        return cordon_fail(error, "port %u is also a --host-port, which would be a loop",
                           ports.host_port);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
        bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, SOMAXCONN) < 0)
        return cordon_fail(error,
                           "cannot listen on 127.0.0.1:%u: %s; choose another port, as in "
                           "HOST_PORT:%u",
                           ports.host_port, g_strerror(errno), ports.guest_port);
    Listener *listener = g_new(Listener, 1);

    *listener = (Listener){ supervisor, ports, fd,
                            cordon_watch_new(supervisor->loop, fd, CORDON_READABLE, on_connection,
                                             listener) };
    g_steal_fd(&fd);
    g_ptr_array_add(supervisor->ports, listener);
    return TRUE;
}

gboolean cordon_ports_open(CordonSupervisor *supervisor, GError **error)
{
    const GArray *wanted = supervisor->policy->publish;

    supervisor->ports = g_ptr_array_new_with_free_func(listener_free);
    if (supervisor->kind == CORDON_KIND_SEALED || supervisor->kind == CORDON_KIND_ERRAND)
        return TRUE;
    for (guint i = 0; i < wanted->len; i++) {
        if (!publish(supervisor, g_array_index(wanted, CordonPublish, i), error))
            return FALSE;
    }
    return TRUE;
}

static void withdraw(CordonSupervisor *supervisor, guint16 host_port)
{
    for (guint i = supervisor->ports->len; i-- > 0;) {
        if (((Listener *)supervisor->ports->pdata[i])->ports.host_port == host_port)
            g_ptr_array_remove_index(supervisor->ports, i);
    }
}

static gboolean save_ports(CordonSupervisor *supervisor, GError **error)
{
    g_array_set_size(supervisor->policy->publish, 0);
    for (guint i = 0; i < supervisor->ports->len; i++)
        g_array_append_val(supervisor->policy->publish,
                           ((Listener *)supervisor->ports->pdata[i])->ports);
    return cordon_supervisor_save_policy(supervisor, error);
}

gboolean cordon_do_port(const CordonTurn *turn)
{
    CordonSupervisor *supervisor = turn->supervisor;
    CordonPublish ports = { (guint16)cordon_json_int(turn->request->body, "host"),
                            (guint16)cordon_json_int(turn->request->body, "guest") };

    withdraw(supervisor, ports.host_port);
    if ((ports.guest_port != 0 && !publish(supervisor, ports, turn->error)) ||
        !save_ports(supervisor, turn->error))
        return FALSE;
    cordon_client_reply(turn->client, json_object());
    return TRUE;
}
