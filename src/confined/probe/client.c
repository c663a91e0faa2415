#include "probe/client.h"

#include "base/error.h"
#include "base/file.h"
#include "base/message.h"
#include "http/http.h"
#include "http/roots.h"
#include "messages/probe.h"
#include "os/os.h"

#include <openssl/x509v3.h>
#include <string.h>
#include <sys/socket.h>

enum {
    REPLY_MAX = 16 << 20
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free_all)

void cordon_model_client_clear(CordonModelClient *client)
{
    g_clear_pointer(&client->context, SSL_CTX_free);
}

void cordon_model_reply_free(CordonModelReply *reply)
{
    json_decref(reply->json);
    g_free(reply->server);
    g_free(reply);
}

static int dial(int seconds, GError **error)
{
    g_auto(CordonMessage) reply = { 0 };
    const struct timeval limit = { .tv_sec = seconds };

    if (!cordon_message_send(CORDON_PROBE_LINE_FD, json_pack("{ss}", "ask", "dial"), NULL, 0,
                             error) ||
        !cordon_message_receive(CORDON_PROBE_LINE_FD, &reply, error))
        return -1;
    if (reply.n_fds != 1) {
        cordon_fail(error, "%s", cordon_json_string(reply.body, "error"));
        return -1;
    }
    if (setsockopt(reply.fds[0], SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) < 0 ||
        setsockopt(reply.fds[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) < 0) {
        cordon_fail_errno(error, "cannot set a time limit");
        return -1;
    }
    return g_steal_fd(&reply.fds[0]);
}

static SSL_CTX *context_new(void)
{
    SSL_CTX *context = OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, NULL)
                           ? SSL_CTX_new(TLS_client_method())
                           : NULL;

    if (context) {
        SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
        cordon_roots_load(SSL_CTX_get_cert_store(context), CORDON_PROBE_CAS_FD);
    }
    return context;
}

static BIO *secure(CordonModelClient *client, int fd, GError **error)
{
    SSL *tls = NULL;

    if (!client->context)
        client->context = context_new();

    g_autoptr(BIO) stream = client->context ? BIO_new_ssl(client->context, TRUE) : NULL;
    if (!stream || BIO_get_ssl(stream, &tls) != 1 || !SSL_set1_host(tls, client->host)) {
        cordon_fail(error, "cannot set up TLS");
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

/* A request that could not be sent shows as a missing answer. */
static void send_request(const CordonModelClient *client, BIO *stream, const char *path,
                         const json_t *body)
{
    g_autofree char *text = body ? json_dumps(body, JSON_COMPACT) : NULL;
    gboolean v6 = strchr(client->host, ':') != NULL;
    g_autoptr(GString) head = g_string_new(NULL);

    g_string_printf(head, "%s %s%s HTTP/1.1\r\nHost: %s%s%s:%u\r\nConnection: close\r\n",
                    body ? "POST" : "GET", client->prefix, path, v6 ? "[" : "", client->host,
                    v6 ? "]" : "", client->port);
    if (text)
        g_string_append_printf(head, "Content-Type: application/json\r\nContent-Length: %zu\r\n",
                               strlen(text));

    /* Joined in one step, so that there is one copy of the key to wipe. */
    g_autofree char *request = client->key ? g_strconcat(head->str, "Authorization: Bearer ",
                                                         client->key, "\r\n\r\n", text, NULL)
                                           : g_strconcat(head->str, "\r\n", text, NULL);
    BIO_puts(stream, request);
    cordon_os_wipe(request, strlen(request));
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
    cordon_autofd int fd = dial(seconds, error);

    if (fd < 0)
        return NULL;

    g_autoptr(BIO) stream =
        client->tls ? secure(client, fd, error) : BIO_new_socket(fd, BIO_NOCLOSE);
    g_autoptr(CordonHttp) http = cordon_http_new_response(FALSE);
    if (!stream)
        return NULL;
    send_request(client, stream, path, body);
    if (!read_response(stream, http, error))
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
