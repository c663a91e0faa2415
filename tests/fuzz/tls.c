/*
 * Runs a whole connection with TLS on both sides, to a server that echoes each request's headers.
 * The input is a line with the server name, a line with the offered protocol, and the requests.
 * The server must hear only from a client that named it, and the guest must get no secret.
 *
 * An input that begins like a handshake is sent as it is. That can never succeed, as it cannot know
 * the gateway's random values.
 */
#include "gateway.h"

#include <openssl/err.h>

#define HOST "a.test"
#define TLS_HANDSHAKE_RECORD 0x16

typedef struct {
    int fd;
    const guint8 *input;
    gsize size;
    gboolean named_host;
    GByteArray *heard;
} Guest;

/* Returns: whether it was dialled. */
static gpointer be_server(gpointer fd)
{
    g_autoptr(CordonLink) link = cordon_link_new(GPOINTER_TO_INT(fd));
    gboolean dialled = cordon_tls_accept(gateway_get()->authority, link, HOST, NULL);

    if (dialled)
        echo_requests(link, HOST, cordon_tls_chose_http2(link));
    return GINT_TO_POINTER(dialled);
}

static char *take_line(Guest *guest)
{
    const guint8 *end = memchr(guest->input, '\n', guest->size);
    gsize size = end ? (gsize)(end + 1 - guest->input) : 0;
    char *line = g_strndup((const char *)guest->input, size - (end != NULL));

    guest->input += size;
    guest->size -= size;
    return line;
}

/* Whether the gateway would wait for more after these bytes. */
static gboolean is_unfinished(const guint8 *bytes, gsize size)
{
    for (gsize done = 0; done < size;) {
        g_autoptr(CordonHttp) request = cordon_http_new_request();

        while (request->stage != CORDON_HTTP_DONE) {
            if (done == size)
                return TRUE;
            gssize used = cordon_http_feed(request, bytes + done, size - done, NULL);
            if (used < 0)
                return FALSE;
            done += (gsize)used;
        }
    }
    return FALSE;
}

static void converse(Guest *guest, SSL *tls)
{
    guint8 bytes[INPUT_MAX];

    SSL_write(tls, guest->input, (int)guest->size);
    /* Hanging up would cancel the requests, so a malformed one makes the gateway end instead. */
    if (cordon_tls_chose_http2(&(CordonLink){ .tls = tls }) ||
        is_unfinished(guest->input, guest->size))
        shutdown(guest->fd, SHUT_WR);
    else
        SSL_write(tls, "\1", 1);
    for (int size; (size = SSL_read(tls, bytes, sizeof bytes)) > 0;)
        g_byte_array_append(guest->heard, bytes, (guint)size);
}

static void speak_tls(Guest *guest)
{
    static SSL_CTX *context;
    g_autofree char *name = take_line(guest);
    g_autofree char *protocol = take_line(guest);
    g_autofree char *offer = g_strdup_printf("%c%s", (int)strlen(protocol), protocol);

    if (!context)
        context = SSL_CTX_new(TLS_client_method());
    SSL *tls = SSL_new(context);
    guest->named_host = !g_ascii_strcasecmp(name, HOST) || !g_ascii_strcasecmp(name, HOST ".");
    SSL_set_tlsext_host_name(tls, name);
    SSL_set_alpn_protos(tls, (const guint8 *)offer, (guint)strlen(offer));
    if (SSL_set_fd(tls, guest->fd) && SSL_connect(tls) == 1)
        converse(guest, tls);
    SSL_free(tls);
}

static gpointer be_guest(gpointer data)
{
    Guest *guest = data;

    if (guest->input[0] == TLS_HANDSHAKE_RECORD)
        g_assert_true(cordon_write_all(guest->fd, guest->input, guest->size));
    else
        speak_tls(guest);
    ERR_clear_error();
    shutdown(guest->fd, SHUT_WR);
    return NULL;
}

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size)
{
    if (size == 0 || size > INPUT_MAX)
        return 0;
    g_autoptr(GByteArray) heard = g_byte_array_new();
    Guest guest = { .input = data, .size = size, .heard = heard };
    int far, stream = pair_new(SOCK_STREAM, &guest.fd), upstream = pair_new(SOCK_STREAM, &far);

    gateway_get();
    GThread *server = g_thread_new("server", be_server, GINT_TO_POINTER(far));
    GThread *client = g_thread_new("guest", be_guest, &guest);
    serve(HOST, CORDON_GATEWAY_INSPECT, stream, json_object(), dial_once, &upstream);
    cordon_close(&upstream);
    g_thread_join(client);
    close(guest.fd);

    gboolean dialled = GPOINTER_TO_INT(g_thread_join(server));
    g_assert_true(guest.named_host || !dialled);
    g_assert_true(holds_secret(data, size) || !holds_secret(heard->data, heard->len));
    return 0;
}
