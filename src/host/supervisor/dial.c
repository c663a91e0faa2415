#include "supervisor/dial.h"

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "os/os.h"
#include "policy/rule.h"

#include <errno.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#define ATTEMPTS_MAX 8
/* An address that is slow to answer is raced by the next, as when IPv6 is configured but dead. */
#define HEAD_START_MS 250
#define CONNECT_MS 30000
/* A client's own probes and pings end at the gateway, and routers forget a quiet line in minutes.
 */
#define QUIET_SECONDS 45

typedef struct addrinfo Addresses;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Addresses, freeaddrinfo)

typedef struct {
    struct pollfd attempts[ATTEMPTS_MAX];
    guint started, pending;
    int problem; /* the errno of the last one that failed */
} Race;

static GArray *own_addresses(GError **error)
{
    struct ifaddrs *interfaces;

    if (getifaddrs(&interfaces) < 0) {
        cordon_fail_errno(error, "cannot list the host's own addresses");
        return NULL;
    }
    GArray *own = g_array_new(FALSE, FALSE, sizeof(struct sockaddr_storage));
    for (const struct ifaddrs *next = interfaces; next; next = next->ifa_next) {
        struct sockaddr_storage address = { 0 };
        int family = next->ifa_addr ? next->ifa_addr->sa_family : AF_UNSPEC;

        if (family != AF_INET && family != AF_INET6)
            continue;
        memcpy(&address, next->ifa_addr,
               family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6));
        g_array_append_val(own, address);
    }
    freeifaddrs(interfaces);
    return own;
}

static void start_attempt(Race *race, const Addresses *address)
{
    cordon_autofd int fd = cordon_os_stream_socket(address->ai_family, O_NONBLOCK);

    if (fd < 0 ||
        (connect(fd, address->ai_addr, address->ai_addrlen) < 0 && errno != EINPROGRESS)) {
        race->problem = errno;
        return;
    }
    race->attempts[race->started++] = (struct pollfd){ g_steal_fd(&fd), POLLOUT };
    race->pending++;
}

/* Returns: a connected socket, or -1 if every attempt has failed or the time is up. */
static int await_winner(Race *race, int timeout_ms)
{
    while (race->pending > 0) {
        int ready = poll(race->attempts, race->started, timeout_ms);

        if (ready == 0 || (ready < 0 && errno != EINTR)) {
            race->problem = ETIMEDOUT;
            break;
        }
        for (guint i = 0; ready > 0 && i < race->started; i++) {
            struct pollfd *attempt = &race->attempts[i];
            socklen_t size = sizeof race->problem;

            if (!attempt->revents)
                continue;
            race->pending--;
            if (getsockopt(attempt->fd, SOL_SOCKET, SO_ERROR, &race->problem, &size) == 0 &&
                race->problem == 0)
                return g_steal_fd(&attempt->fd);
            cordon_close(&attempt->fd);
        }
    }
    return -1;
}

static int connect_any(const GPtrArray *addresses)
{
    Race race = { 0 };
    int fd = -1, on = 1;

    for (guint i = 0; fd < 0 && i < addresses->len && race.started < ATTEMPTS_MAX; i++) {
        start_attempt(&race, addresses->pdata[i]);
        fd = await_winner(&race, HEAD_START_MS);
    }
    if (fd < 0)
        fd = await_winner(&race, CONNECT_MS);
    for (guint i = 0; i < race.started; i++)
        cordon_close(&race.attempts[i].fd);
    if (fd >= 0) {
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
        cordon_os_keep_alive(fd, QUIET_SECONDS);
    }
    errno = race.problem;
    return fd;
}

/* Returns: those of @found that may be dialled, the two families taking turns; NULL if none. */
static GPtrArray *choose_addresses(Addresses *found, CordonGrant grant, const GArray *own,
                                   GError **error)
{
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    g_autoptr(GError) refusal = NULL;
    guint others = 0;

    for (Addresses *next = found; next; next = next->ai_next) {
        if (!cordon_address_check(next->ai_addr, grant, (const void *)own->data, own->len,
                                  refusal ? NULL : &refusal))
            continue;
        guint place = next->ai_family == found->ai_family ? chosen->len : 1 + 2 * others++;
        g_ptr_array_insert(chosen, (int)MIN(place, chosen->len), next);
    }
    if (chosen->len == 0) {
        g_propagate_error(error, g_steal_pointer(&refusal));
        return NULL;
    }
    return g_steal_pointer(&chosen);
}

/* Most servers listen on 127.0.0.1 alone, which leaves their port on ::1 to any other program. */
static int ipv4_first(gconstpointer one, gconstpointer other)
{
    const Addresses *const *first = one, *const *second = other;

    return ((*second)->ai_family == AF_INET) - ((*first)->ai_family == AF_INET);
}

int cordon_dial(const char *host, guint16 port, CordonGrant grant, gboolean *refused,
                GError **error)
{
    const Addresses hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
    g_autofree char *service = g_strdup_printf("%u", port);
    g_autoptr(Addresses) found = NULL;
    gboolean loopback = g_str_equal(host, "localhost");
    /* No name stands for both loopback addresses, whatever /etc/hosts has for localhost. */
    int problem = getaddrinfo(loopback ? NULL : host, service, &hints, &found);

    *refused = FALSE;
    if (problem != 0) {
        cordon_fail(error, "cannot resolve %s: %s", host, gai_strerror(problem));
        return -1;
    }
    g_autoptr(GArray) own = grant == CORDON_GRANT_PINNED
                                ? g_array_new(FALSE, FALSE, sizeof(struct sockaddr_storage))
                                : own_addresses(error);
    if (!own)
        return -1;
    g_autoptr(GPtrArray) addresses = choose_addresses(found, grant, own, error);
    *refused = addresses == NULL;
    if (addresses && loopback)
        g_ptr_array_sort(addresses, ipv4_first);
    int fd = addresses ? connect_any(addresses) : -1;
    if (addresses && fd < 0)
        cordon_fail_errno(error, "cannot connect to port %u", port);
    return fd;
}

int cordon_dial_proxy(const json_t *proxy, GError **error)
{
    g_autofree char *host = cordon_json_to_bytes(json_object_get(proxy, "host"));
    gboolean refused;

    /* The guest reads these errors, so they do not say where the proxy is. */
    if (!host) {
        cordon_fail(error, "the host's proxy setting is not an http:// URL");
        return -1;
    }
    int fd = cordon_dial(host, (guint16)cordon_json_int(proxy, "port"), CORDON_GRANT_PINNED,
                         &refused, NULL);
    if (fd < 0)
        cordon_fail(error, "cannot connect to the host's proxy");
    return fd;
}

gboolean cordon_proxy_check_name(const char *host, CordonGrant grant, gboolean *refused,
                                 GError **error)
{
    g_autoptr(Addresses) found = NULL;

    *refused = FALSE;
    if (getaddrinfo(host, NULL, &(Addresses){ .ai_socktype = SOCK_STREAM }, &found) != 0)
        return TRUE;

    g_autoptr(GArray) own = own_addresses(error);
    for (const Addresses *next = found; own && next && !*refused; next = next->ai_next)
        *refused =
            !cordon_address_check(next->ai_addr, grant, (const void *)own->data, own->len, error);
    return own && !*refused;
}

static gboolean item_covers(const char *item, const char *host, guint16 port)
{
    g_autofree char *name = NULL;
    guint16 only_port;

    if (g_str_equal(item, "*"))
        return TRUE;
    if (!item[0] || !cordon_endpoint_split(item + strspn(item, "*."), &name, &only_port, NULL))
        return FALSE;
    g_autofree char *domain = cordon_host_normalize(name);
    if (!domain || (only_port != 0 && only_port != port) || !g_str_has_suffix(host, domain))
        return FALSE;
    gsize before = strlen(host) - strlen(domain);
    return before == 0 || host[before - 1] == '.';
}

gboolean cordon_proxy_is_bypassed(const char *no_proxy, const char *host, guint16 port)
{
    g_auto(GStrv) items = g_strsplit_set(no_proxy ? no_proxy : "", ", ", -1);

    for (char **item = items; *item; item++) {
        if (item_covers(*item, host, port))
            return TRUE;
    }
    return FALSE;
}
