/*
 * Deciding the guest's connections: first the policy, then the name server, then the address.
 *
 * Each connection has a thread here and a private line to the gateway. Where the line leads is
 * settled before the gateway sees the stream, and nothing that the gateway says can change it,
 * though where it leads to a proxy, the gateway names the host to that. A name is resolved anew at
 * each dial and never before, so a refused one reaches no name server.
 */
#include "supervisor/network-guest.h"

#include "base/error.h"
#include "base/file.h"
#include "base/message.h"
#include "base/mutex.h"
#include "messages/gateway.h"
#include "os/os.h"
#include "supervisor/dial.h"
#include "supervisor/network-private.h"
#include "supervisor/network-summary.h"

#include <sys/socket.h>
#include <unistd.h>

#define CONNECTIONS_DEFAULT 1024
#define RECORD_FULL \
    "the record has no room for another request: this start wrote 64 MiB, or the disk is full"

typedef struct {
    CordonNetwork *network;
    int stream;
    char *host;
    guint16 port;
    CordonGatewayRoute route;
    CordonGrant grant;
    char *address; /* the user's choice in place of @host, or NULL */
    guint16 address_port;
} Line;

static void line_free(Line *line)
{
    CordonNetwork *network = line->network;

    g_mutex_lock(&network->lock);
    network->connections--;
    g_mutex_unlock(&network->lock);
    cordon_close(&line->stream);
    g_free(line->host);
    g_free(line->address);
    g_free(line);
}

static void decide(Line *line)
{
    const CordonNetwork *network = line->network;
    const json_t *server = json_object_get(network->routes, "model_server");

    if (server && g_str_equal(line->host, "localhost") && line->port == CORDON_BRIDGE_PORT) {
        line->route = CORDON_GATEWAY_BRIDGE;
        line->address = g_strdup(cordon_json_string(server, "address"));
        line->address_port = (guint16)cordon_json_int(server, "port");
        return;
    }

    CordonRoute route = cordon_policy_route(network->policy, line->host, line->port, &line->grant);
    const CordonResolve *resolve =
        cordon_policy_find_resolve(network->policy, line->host, line->port);
    line->route = route == CORDON_ROUTE_HTTP  ? CORDON_GATEWAY_INSPECT
                  : route == CORDON_ROUTE_TCP ? CORDON_GATEWAY_RELAY
                                              : CORDON_GATEWAY_REFUSE;
    /* Or a tcp: rule would carry a stranger's token to the provider unseen. */
    if (route == CORDON_ROUTE_TCP &&
        cordon_gateway_provider_route(json_object_get(network->routes, "login"), line->host,
                                      line->port) == CORDON_GATEWAY_INSPECT)
        line->route = CORDON_GATEWAY_INSPECT;
    if (resolve) {
        line->address = g_strdup(resolve->address);
        line->address_port = resolve->address_port;
    }
}

/* Returns: the proxy that the host would use for this connection, or NULL. */
static const json_t *find_proxy(const Line *line, gboolean plain_http)
{
    const json_t *proxy = json_object_get(line->network->routes, "proxy");

    /* The proxy would take these names for itself, and no address check could tell. */
    if (g_str_equal(line->host, "localhost") || g_str_has_suffix(line->host, ".localhost") ||
        cordon_proxy_is_bypassed(cordon_json_string(proxy, "none"), line->host, line->port))
        return NULL;
    return json_object_get(proxy, plain_http ? "http" : "https");
}

static int dial(const Line *line, const json_t *request, json_t *reply, gboolean *refused,
                GError **error)
{
    if (line->route == CORDON_GATEWAY_REFUSE) {
        cordon_fail(error, "no rule grants it");
        return -1;
    }
    if (line->address)
        return cordon_dial(line->address, line->address_port, CORDON_GRANT_PINNED, refused, error);
    if (line->grant == CORDON_GRANT_PINNED) {
        int fd = cordon_dial("127.0.0.1", line->port, line->grant, refused, error);
        if (fd < 0 && (fd = cordon_dial("::1", line->port, line->grant, refused, NULL)) >= 0)
            g_clear_error(error);
        return fd;
    }

    const json_t *proxy = find_proxy(line, cordon_json_bool(request, "plain"));
    if (!proxy)
        return cordon_dial(line->host, line->port, line->grant, refused, error);
    if (!cordon_proxy_check_name(line->host, line->grant, refused, error))
        return -1;
    json_object_set_new(reply, "proxy", json_true());
    return cordon_dial_proxy(proxy, error);
}

static gboolean answer_dial(const Line *line, const json_t *request, int socket)
{
    g_autoptr(GError) error = NULL;
    gboolean refused = FALSE;
    json_t *reply = json_object();
    cordon_autofd int fd = dial(line, request, reply, &refused, &error);

    if (fd < 0) {
        g_autofree char *text = g_utf8_make_valid(error->message, -1);
        json_object_set_new(reply, "error", json_string(text));
        json_object_set_new(reply, "refusal", json_boolean(refused));
    }
    return cordon_message_send(socket, reply, &fd, fd >= 0, NULL);
}

/* Returns: the answer, or NULL if nothing may be sent. */
static json_t *take_entry(const Line *line, const json_t *request)
{
    CordonNetwork *network = line->network;
    CORDON_HOLD(&network->lock);
    gboolean begins = g_strcmp0(cordon_json_string(request, "event"), "begin") == 0;
    gboolean tcp = line->route == CORDON_GATEWAY_RELAY;
    json_t *fields = json_object_get(request, "fields");

    json_object_update_new(fields, json_pack("{ss si so*}", "host", line->host, "port", line->port,
                                             "tcp", tcp ? json_true() : NULL));
    gboolean written = cordon_network_note(network, begins ? "begin" : "connection", fields);
    if (!begins && !tcp)
        return json_object();
    if (!written) {
        if (!network->stopping)
            cordon_network_end(network, TRUE, RECORD_FULL);
        return NULL;
    }
    cordon_summary_count_request(network->summary);
    return json_pack("{sO*}", "id", json_object_get(fields, "id"));
}

/* Returns: FALSE when the gateway is done with the connection. */
static gboolean answer(const Line *line, int socket)
{
    g_autoptr(json_t) request = cordon_network_receive(line->network, socket, CORDON_FROM_LINE);

    if (!request)
        return FALSE;
    if (g_str_equal(cordon_json_string(request, "op"), "dial"))
        return answer_dial(line, request, socket);

    json_t *reply = take_entry(line, request);
    return reply && cordon_message_send(socket, reply, NULL, 0, NULL);
}

/* Needs the lock held. */
static void note_denial(CordonNetwork *network, const char *host, guint16 port, const char *verdict,
                        const char *reason)
{
    g_autofree char *valid = g_utf8_make_valid(host, -1);
    g_autoptr(json_t) fields = json_pack("{ss si ss ss}", "host", valid, "port", port, "verdict",
                                         verdict, "reason", reason);

    cordon_network_note(network, "connection", fields);
}

/* Returns: our end of the connection's line, or -1. */
static int hand_over(Line *line)
{
    int pair[2];

    if (cordon_os_packet_pair(pair) < 0) {
        CORDON_HOLD(&line->network->lock);
        note_denial(line->network, line->host, line->port, "failed",
                    "the host has no descriptor to spare; raise `ulimit -n`");
        return -1;
    }
    cordon_message_send(line->network->control,
                        json_pack("{ss ss si si}", "op", "connect", "host", line->host, "port",
                                  line->port, "route", line->route),
                        (const int[]){ line->stream, pair[1] }, 2, NULL);
    close(pair[1]);
    cordon_close(&line->stream);
    return pair[0];
}

static void *serve_line(void *data)
{
    cordon_autofd int socket = hand_over(data);

    while (socket >= 0 && answer(data, socket))
        continue;
    line_free(data);
    return NULL;
}

/* Returns: NULL if the connection ends here. */
static Line *admit(CordonNetwork *network, const char *host, guint16 port)
{
    CORDON_HOLD(&network->lock);
    guint64 limit = network->policy->max_connections;
    g_autofree char *normal = cordon_host_normalize(host);

    if (network->end_reason || network->stopping)
        return NULL;
    if (!normal) {
        note_denial(network, host, port, "refused", "it is not a host name");
        return NULL;
    }
    if (network->connections >= (limit ? limit : CONNECTIONS_DEFAULT)) {
        g_autofree char *reason = g_strdup_printf("the budget of %" G_GUINT64_FORMAT
                                                  " open connections is spent (--max-connections)",
                                                  network->connections);
        cordon_network_end(network, TRUE, reason);
        return NULL;
    }

    Line *line = g_new0(Line, 1);
    network->connections++;
    line->network = network;
    line->host = g_steal_pointer(&normal);
    line->port = port;
    decide(line);
    return line;
}

void cordon_network_connect(CordonNetwork *network, const char *host, guint16 port, int stream)
{
    Line *line = admit(network, host, port);
    pthread_t thread;

    if (!line) {
        close(stream);
        return;
    }
    line->stream = stream;
    if (cordon_network_start_thread(&thread, serve_line, line)) {
        pthread_detach(thread);
        return;
    }
    line_free(line);

    CORDON_HOLD(&network->lock);
    note_denial(network, host, port, "failed", "the host has no thread to spare");
}

static json_t *describe_type(guint16 type)
{
    static const char *const names[] = {
        [1] = "A",   [2] = "NS",   [5] = "CNAME", [6] = "SOA",  [12] = "PTR",
        [15] = "MX", [16] = "TXT", [28] = "AAAA", [33] = "SRV", [65] = "HTTPS",
    };

    return type < G_N_ELEMENTS(names) && names[type] ? json_string(names[type])
                                                     : json_sprintf("TYPE%u", type);
}

void cordon_network_lookup(CordonNetwork *network, const char *host, guint16 type)
{
    CORDON_HOLD(&network->lock);
    g_autofree char *normal = cordon_host_normalize(host);
    g_autofree char *valid = g_utf8_make_valid(host, -1);
    gboolean allowed = normal && cordon_policy_allows_name(network->policy, normal);
    g_autoptr(json_t) fields = json_pack("{ss so ss}", "host", valid, "type", describe_type(type),
                                         "verdict", allowed ? "allowed" : "refused");

    cordon_network_note(network, "lookup", fields);
}
