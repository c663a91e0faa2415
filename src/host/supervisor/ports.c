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
    guint16 guest_port;
    int fd;
    CordonWatch *watch;
} Listener;

typedef struct {
    CordonPublish ports;
    Listener four, six; /* a host may have no IPv6 */
} Forward;

static void stop_listening(Listener *listener)
{
    if (listener->watch == NULL)
        return;
    cordon_watch_free(listener->watch);
    close(listener->fd);
}

static void forward_free(gpointer data)
{
    Forward *forward = data;

    stop_listening(&forward->four);
    stop_listening(&forward->six);
    g_free(forward);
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
    cordon_channel_dial(listener->supervisor->channel, listener->guest_port, fd);
}

static gboolean is_lent_to_guest(const CordonPolicy *policy, guint16 port)
{
    for (guint i = 0; i < policy->host_ports->len; i++) {
        if (g_array_index(policy->host_ports, guint16, i) == port)
            return TRUE;
    }
    return FALSE;
}

static gboolean start_listening(Listener *listener, const struct sockaddr *address, socklen_t size)
{
    cordon_autofd int fd = cordon_os_stream_socket(address->sa_family, O_NONBLOCK);

    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
        bind(fd, address, size) < 0 || listen(fd, SOMAXCONN) < 0)
        return FALSE;
    listener->fd = g_steal_fd(&fd);
    listener->watch = cordon_watch_new(listener->supervisor->loop, listener->fd, CORDON_READABLE,
                                       on_connection, listener);
    return TRUE;
}

/* Returns: the address that could not be had, with errno set, or NULL. */
static const char *listen_on_loopback(Forward *forward)
{
    const struct sockaddr_in four = { .sin_family = AF_INET,
                                      .sin_port = htons(forward->ports.host_port),
                                      .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    const struct sockaddr_in6 six = { .sin6_family = AF_INET6,
                                      .sin6_port = four.sin_port,
                                      .sin6_addr = IN6ADDR_LOOPBACK_INIT };

    if (!start_listening(&forward->four, (const struct sockaddr *)&four, sizeof four))
        return "127.0.0.1";
    /* Whoever has it there would get what is sent to localhost. */
    if (!start_listening(&forward->six, (const struct sockaddr *)&six, sizeof six) &&
        errno == EADDRINUSE)
        return "[::1]";
    return NULL;
}

static gboolean publish(CordonSupervisor *supervisor, CordonPublish ports, GError **error)
{
    if (is_lent_to_guest(supervisor->policy, ports.host_port))
        return cordon_fail(error, "port %u is also a --host-port, which would be a loop",
                           ports.host_port);

    const Listener listener = { supervisor, ports.guest_port };
    Forward *forward = g_new(Forward, 1);

    *forward = (Forward){ ports, listener, listener };
    const char *taken = listen_on_loopback(forward);

    if (taken != NULL) {
        cordon_fail(error, "cannot listen on %s:%u: %s; choose another port, as in HOST_PORT:%u",
                    taken, ports.host_port, g_strerror(errno), ports.guest_port);
        forward_free(forward);
        return FALSE;
    }
    g_ptr_array_add(supervisor->ports, forward);
    return TRUE;
}

gboolean cordon_ports_open(CordonSupervisor *supervisor, GError **error)
{
    const GArray *wanted = supervisor->policy->publish;

    supervisor->ports = g_ptr_array_new_with_free_func(forward_free);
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
        if (((Forward *)supervisor->ports->pdata[i])->ports.host_port == host_port)
            g_ptr_array_remove_index(supervisor->ports, i);
    }
}

static gboolean save_ports(CordonSupervisor *supervisor, GError **error)
{
    g_array_set_size(supervisor->policy->publish, 0);
    for (guint i = 0; i < supervisor->ports->len; i++)
        g_array_append_val(supervisor->policy->publish,
                           ((Forward *)supervisor->ports->pdata[i])->ports);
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
