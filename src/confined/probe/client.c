#include "probe/client.h"

#include "base/error.h"
#include "base/file.h"
#include "http/http.h"

#include <netdb.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <string.h>
#include <sys/socket.h>

enum {
    REPLY_MAX = 16 << 20
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free_all)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SSL_CTX, SSL_CTX_free)

static char *prefix_of(const char *path)
{
    GString *prefix = g_string_new(path);

    while (g_str_has_suffix(prefix->str, "/"))
        g_string_truncate(prefix, prefix->len - 1);
    if (g_str_has_suffix(prefix->str, "/v1"))
        g_string_truncate(prefix, prefix->len - strlen("/v1"));
    return g_string_free(prefix, FALSE);
}

CordonModelClient *cordon_model_client_new(const char *url, GError **error)
{
    g_autofree char *whole = g_strconcat(strstr(url, "://") ? "" : "http://", url, NULL);
    g_autoptr(GUri) uri = g_uri_parse(whole, G_URI_FLAGS_ENCODED, NULL);
    gboolean tls = uri && g_str_equal(g_uri_get_scheme(uri), "https");

    if (!uri || !(tls || g_str_equal(g_uri_get_scheme(uri), "http")) || !*g_uri_get_host(uri) ||
        g_uri_get_query(uri) || g_uri_get_userinfo(uri) || !g_str_is_ascii(url) ||
        strpbrk(url, " \t\r\n")) {
        cordon_fail(error, "--model-server: expected a URL such as http://127.0.0.1:8080; a key "
                           "goes in --model-key");
        return NULL;
    }

    CordonModelClient *client = g_new0(CordonModelClient, 1);
    int port = g_uri_get_port(uri);
    client->host = g_ascii_strdown(g_uri_get_host(uri), -1);
    client->port = (guint16)(port > 0 ? port : tls ? 443 : 80);
    client->tls = tls;
    client->prefix = prefix_of(g_uri_get_path(uri));
    return client;
}

void cordon_model_client_free(CordonModelClient *client)
{
    g_free(client->host);
    g_free(client->prefix);
    g_free(client->address);
    g_free(client);
}

void cordon_model_reply_free(CordonModelReply *reply)
{
    json_decref(reply->json);
    g_free(reply->server);
    g_free(reply);
}

static int connect_to(const struct addrinfo *where, int seconds)
{
    cordon_autofd int fd = socket(where->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const struct timeval limit = { .tv_sec = seconds };

    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) < 0 ||
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) < 0 ||
        connect(fd, where->ai_addr, where->ai_addrlen) < 0)
        return -1;
    return g_steal_fd(&fd);
}

static int dial(CordonModelClient *client, int seconds, GError **error)
{
    g_autofree char *port = g_strdup_printf("%u", client->port);
    struct addrinfo *found;
    char address[NI_MAXHOST];
    int fd = -1;
    int status = getaddrinfo(client->address ? client->address : client->host, port,
                             &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found);

    if (status != 0) {
        cordon_fail(error, "%s", gai_strerror(status));
        return -1;
    }
    for (const struct addrinfo *each = found; each && fd < 0; each = each->ai_next) {
        if (getnameinfo(each->ai_addr, each->ai_addrlen, address, sizeof address, NULL, 0,
                        NI_NUMERICHOST) == 0)
            fd = connect_to(each, seconds);
    }
    if (fd < 0)
        cordon_fail_errno(error, "cannot connect");
    else if (!client->address)
        client->address = g_strdup(address);
    freeaddrinfo(found);
    return fd;
}

static BIO *secure(const CordonModelClient *client, int fd, GError **error)
{
    g_autoptr(SSL_CTX) context = SSL_CTX_new(TLS_client_method());
    gboolean ok = context && SSL_CTX_set_default_verify_paths(context);
    SSL *tls = NULL;

    for (gsize i = 0; ok && client->cas && client->cas[i]; i++)
        ok = SSL_CTX_load_verify_file(context, client->cas[i]);

    g_autoptr(BIO) stream = ok ? BIO_new_ssl(context, TRUE) : NULL;
    if (!stream || BIO_get_ssl(stream, &tls) != 1 || !SSL_set1_host(tls, client->host)) {
        cordon_fail(error, "cannot set up TLS; check the --upstream-ca files");
        return NULL;
    }
    SSL_set_verify(tls, SSL_VERIFY_PEER, NULL);
    if (!g_hostname_is_ip_address(client->host))
        SSL_set_tlsext_host_name(tls, client->host);
    BIO_push(stream, BIO_new_socket(fd, BIO_NOCLOSE));
    if (BIO_do_handshake(stream) == 1)
        return g_steal_pointer(&stream);

    long result = SSL_get_verify_result(tls);
    cordon_fail(error, "TLS failed: %s",
                result == X509_V_OK ? "no handshake" : X509_verify_cert_error_string(result));
    return NULL;
}

static char *make_request(const CordonModelClient *client, const char *path, const json_t *body)
{
    g_autofree char *text = body ? json_dumps(body, JSON_COMPACT) : NULL;
    gboolean v6 = strchr(client->host, ':') != NULL;
    GString *request = g_string_new(NULL);

    g_string_printf(request, "%s %s%s HTTP/1.1\r\nHost: %s%s%s:%u\r\nConnection: close\r\n",
                    body ? "POST" : "GET", client->prefix, path, v6 ? "[" : "", client->host,
                    v6 ? "]" : "", client->port);
    if (client->key)
        g_string_append_printf(request, "Authorization: Bearer %s\r\n", client->key);
    if (text)
        g_string_append_printf(request, "Content-Type: application/json\r\nContent-Length: %zu\r\n",
                               strlen(text));
    g_string_append_printf(request, "\r\n%s", text ? text : "");
    return g_string_free(request, FALSE);
}

static gboolean read_response(BIO *stream, CordonHttp *http, GError **error)
{
    guint8 piece[16384];
    int size;

    while (http->stage != CORDON_HTTP_DONE && http->body->len < REPLY_MAX &&
           (size = BIO_read(stream, piece, sizeof piece)) > 0) {
        for (gssize done = 0, used; done < size && http->stage != CORDON_HTTP_DONE; done += used) {
            if ((used = cordon_http_feed(http, piece + done, (gsize)(size - done), error)) < 0)
                return FALSE;
        }
    }
    return http->stage != CORDON_HTTP_HEAD || cordon_fail(error, "no HTTP answer");
}

CordonModelReply *cordon_model_client_call(CordonModelClient *client, const char *path,
                                           const json_t *body, int seconds, GError **error)
{
    cordon_autofd int fd = dial(client, seconds, error);

    if (fd < 0)
        return NULL;

    g_autoptr(BIO) stream =
        client->tls ? secure(client, fd, error) : BIO_new_socket(fd, BIO_NOCLOSE);
    g_autoptr(CordonHttp) http = cordon_http_new_response(FALSE);
    g_autofree char *request = make_request(client, path, body);
    /* A request that could not be sent shows as a missing answer. */
    if (stream)
        BIO_puts(stream, request);
    if (!stream || !read_response(stream, http, error))
        return NULL;

    const char *server = cordon_http_get(http, "server");
    CordonModelReply *reply = g_new0(CordonModelReply, 1);
    reply->status = http->status;
    reply->server =
        g_strjoin(" ", server ? server : "", cordon_http_get(http, "x-powered-by"), NULL);
    if (http->status == 200 && http->body->len > 0 && http->body->data[0] != '[')
        reply->json = json_loadb((const char *)http->body->data, http->body->len, 0, NULL);
    return reply;
}
