#include "client/model-probe.h"

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/message.h"
#include "base/process.h"
#include "control/trusted-cas.h"
#include "messages/probe.h"
#include "os/os.h"

#include <netdb.h>
#include <sys/socket.h>

enum {
    CONNECT_SECONDS = 10
};

typedef struct {
    char *host;
    guint16 port;
    gboolean tls;
    char *prefix;  /* the path before /v1 or /api; may be empty */
    char *address; /* numeric: the first that answered, and from then on the only one */
    int unused;    /* the socket that found it, until the probe asks for one */
} Server;

static void server_clear(Server *server)
{
    g_free(server->host);
    g_free(server->prefix);
    g_free(server->address);
    cordon_close(&server->unused);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Server, server_clear)

static char *prefix_of(const char *path)
{
    GString *prefix = g_string_new(path);

    while (g_str_has_suffix(prefix->str, "/"))
        g_string_truncate(prefix, prefix->len - 1);
    if (g_str_has_suffix(prefix->str, "/v1"))
        g_string_truncate(prefix, prefix->len - strlen("/v1"));
    return g_string_free(prefix, FALSE);
}

static gboolean read_url(Server *server, const char *url, GError **error)
{
    g_autofree char *whole = g_strconcat(strstr(url, "://") ? "" : "http://", url, NULL);
    g_autoptr(GUri) uri = g_uri_parse(whole, G_URI_FLAGS_ENCODED, NULL);
    const char *host = uri ? g_uri_get_host(uri) : NULL;

    server->tls = uri && g_str_equal(g_uri_get_scheme(uri), "https");
    if (!host || !*host || !g_str_is_ascii(host) ||
        !(server->tls || g_str_equal(g_uri_get_scheme(uri), "http")) || g_uri_get_query(uri) ||
        g_uri_get_userinfo(uri) || !g_str_is_ascii(url) || strpbrk(url, " \t\r\n"))
        return cordon_fail(error, "--model-server: expected a URL such as http://127.0.0.1:8080; "
                                  "a key goes in --model-key");

    int port = g_uri_get_port(uri);
    server->host = g_ascii_strdown(host, -1);
    server->port = (guint16)(port > 0 ? port : server->tls ? 443 : 80);
    server->prefix = prefix_of(g_uri_get_path(uri));
    return TRUE;
}

static int connect_to(const struct addrinfo *where)
{
    cordon_autofd int fd = cordon_os_stream_socket(where->ai_family, 0);
    const struct timeval limit = { .tv_sec = CONNECT_SECONDS };

    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) < 0 ||
        connect(fd, where->ai_addr, where->ai_addrlen) < 0)
        return -1;
    return g_steal_fd(&fd);
}

static int dial(Server *server, GError **error)
{
    g_autofree char *port = g_strdup_printf("%u", server->port);
    struct addrinfo *found;
    char address[NI_MAXHOST];
    int fd = -1;
    int status = getaddrinfo(server->address ? server->address : server->host, port,
                             &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found);

    if (status != 0) {
        cordon_fail(error, "%s", gai_strerror(status));
        return -1;
    }
    for (const struct addrinfo *each = found; each && fd < 0; each = each->ai_next) {
        if (getnameinfo(each->ai_addr, each->ai_addrlen, address, sizeof address, NULL, 0,
                        NI_NUMERICHOST) == 0)
            fd = connect_to(each);
    }
    if (fd < 0)
        cordon_fail_errno(error, "cannot connect");
    else if (!server->address)
        server->address = g_strdup(address);
    freeaddrinfo(found);
    return fd;
}

static gboolean reach(Server *server, GError **error)
{
    g_autoptr(GError) failure = NULL;

    server->unused = dial(server, &failure);
    if (server->unused < 0)
        g_set_error(error, CORDON_ERROR, CORDON_ERROR_NOT_FOUND, "no model server at %s:%u: %s",
                    server->host, server->port, failure->message);
    return server->unused >= 0;
}

static json_t *describe_place(const Server *server)
{
    return json_pack("{ss si sb ss ss}", "host", server->host, "port", server->port, "tls",
                     server->tls, "prefix", server->prefix, "address", server->address);
}

static int write_order(const Server *server, const CordonModelQuestion *question)
{
    g_autoptr(json_t) order = describe_place(server);

    json_object_set_new(order, "names", cordon_json_from_strv(question->names));
    json_object_set_new(order, "details", json_boolean(question->details));
    return cordon_json_memory_file(order);
}

/* In a socket, since a file might reach the disk. Of one that does not fit, too much still does. */
static int hold_key(const char *key)
{
    int ends[2];

    if (cordon_os_stream_pair(ends) < 0)
        return -1;
    cordon_autofd int reader = ends[0], writer = ends[1];
    return cordon_os_send(writer, key, strlen(key), NULL, 0, CORDON_SEND_NOW) < 0
               ? -1
               : g_steal_fd(&reader);
}

static GPid start(const Server *server, const CordonModelQuestion *question, int line,
                  GError **error)
{
    g_autoptr(json_t) trust = cordon_trusted_cas_settings();
    cordon_autofd int cas = server->tls ? cordon_trusted_cas_open(trust, question->cas, error) : -1;

    if (server->tls && cas < 0)
        return -1;

    /* Not in the order, of which the JSON library would leave copies on both sides. */
    cordon_autofd int key = hold_key(question->key ? question->key : "");
    cordon_autofd int order = key < 0 ? -1 : write_order(server, question);

    if (order < 0) {
        cordon_fail_errno(error, "cannot start cordon-probe");
        return -1;
    }

    g_autofree char *program = cordon_helper_path("cordon-probe");
    const int fds[] = {
        order,
        -1,
        -1,
        [CORDON_PROBE_LINE_FD] = line,
        [CORDON_PROBE_CAS_FD] = cas,
        [CORDON_PROBE_KEY_FD] = key,
    };
    return cordon_spawn(&(CordonSpawn){ .argv = CORDON_STRV(program),
                                        .env = (const char *const[]){ NULL },
                                        .dir = "/",
                                        .fds = fds,
                                        .n_fds = G_N_ELEMENTS(fds),
                                        .new_session = TRUE },
                        error);
}

static gboolean hand_over_socket(Server *server, int line, GError **error)
{
    g_autoptr(GError) failure = NULL;
    cordon_autofd int fd =
        server->unused >= 0 ? g_steal_fd(&server->unused) : dial(server, &failure);

    if (fd >= 0)
        return cordon_message_send(line, json_object(), &fd, 1, error);
    return cordon_message_send(
        line, json_pack("{so}", "error", cordon_json_from_bytes(failure->message)), NULL, 0, error);
}

static json_t *converse(Server *server, const char *const *names, int line, GError **error)
{
    for (guint left = cordon_probe_dials_max(g_strv_length((char **)names));; left--) {
        g_auto(CordonMessage) message = { 0 };

        if (!cordon_message_receive(line, &message, NULL)) {
            cordon_fail(error, "cordon-probe gave no answer");
            return NULL;
        }
        if (!cordon_probe_asks_to_dial(message.body))
            return cordon_probe_answer_read(message.body, names, error);
        if (left == 0) {
            cordon_probe_misbehaved(error);
            return NULL;
        }
        if (!hand_over_socket(server, line, error))
            return NULL;
    }
}

json_t *cordon_model_probe(const CordonModelQuestion *question, GError **error)
{
    g_auto(Server) server = { .unused = -1 };
    int pair[2];

    if (!read_url(&server, question->url, error) || !reach(&server, error))
        return NULL;
    if (cordon_os_packet_pair(pair) < 0) {
        cordon_fail_errno(error, "cannot start cordon-probe");
        return NULL;
    }
    cordon_autofd int line = pair[0];
    /* An honest one gives up on a silent server long before this. */
    setsockopt(line, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_sec = 300 },
               sizeof(struct timeval));
    GPid pid = start(&server, question, pair[1], error);

    cordon_close(&pair[1]);
    if (pid < 0)
        return NULL;

    json_t *description = converse(&server, question->names, line, error);
    cordon_end_group(pid);
    if (description)
        json_object_update_new(description, describe_place(&server));
    return description;
}
