/*
 * Runs a whole connection without TLS. The input is a byte that picks the destination, a byte that
 * says how much arrives at a time, the guest's bytes, DIVIDER, and the server's bytes. Whatever
 * they are, the server gets only well-formed requests that were granted, and the guest no secret.
 */
#include "gateway.h"

#define DIVIDER "\n--\n"
#define PIECES_MAX 24

typedef struct {
    const char *host;
    CordonGatewayRoute route;
    gboolean proxied;
} Destination;

static const Destination destinations[] = {
    { "a.test", CORDON_GATEWAY_INSPECT, FALSE },
    { "b.test", CORDON_GATEWAY_INSPECT, FALSE },
    { "api.anthropic.com", CORDON_GATEWAY_INSPECT, FALSE },
    { "c.test", CORDON_GATEWAY_REFUSE, FALSE },
    { "d.test", CORDON_GATEWAY_RELAY, FALSE },
    { "d.test", CORDON_GATEWAY_RELAY, TRUE },
    { "a.test", CORDON_GATEWAY_INSPECT, TRUE },
};

/* Returns: a socket that gives @bytes, a @piece at each read. What it is sent appears on @far. */
static int preloaded(const guint8 *bytes, gsize size, gsize piece, int *far)
{
    int near = pair_new(SOCK_SEQPACKET, far);

    piece = MAX(piece, size / PIECES_MAX + 1);
    for (gsize done = 0; done < size; done += piece)
        g_assert_true(cordon_write_all(*far, bytes + done, MIN(piece, size - done)));
    shutdown(*far, SHUT_WR);
    return near;
}

static GByteArray *drain(int fd)
{
    GByteArray *all = g_byte_array_new();
    guint8 bytes[16 * INPUT_MAX];

    /* A peer that left input unread gives one error, ahead of what it sent. */
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &(int){ 0 }, &(socklen_t){ sizeof(int) });
    for (gssize size; (size = recv(fd, bytes, sizeof bytes, MSG_DONTWAIT)) > 0;)
        g_byte_array_append(all, bytes, (guint)size);
    return all;
}

static void check_forwarded(const GByteArray *sent, const char *host)
{
    for (gsize done = 0; done < sent->len;) {
        g_autoptr(CordonHttp) request = cordon_http_new_request();

        while (done < sent->len && request->stage != CORDON_HTTP_DONE) {
            gssize used = cordon_http_feed(request, sent->data + done, sent->len - done, NULL);

            /* The gateway's own headers can take a request over the limit on their number. */
            if (used < 0 && request->headers->len > 200)
                return;
            g_assert_cmpint(used, >=, 0);
            done += (gsize)used;
        }
        check_granted(request, host);
        if (!g_str_equal(host, "a.test") && request->body->len > 0)
            g_assert_null(memmem(request->body->data, request->body->len, TOKEN, strlen(TOKEN)));
        if (request->websocket)
            return;
    }
}

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size)
{
    cordon_autofd int guest = -1;
    cordon_autofd int server = -1;

    if (size < 2 || size > INPUT_MAX)
        return 0;
    const Destination *to = &destinations[data[0] % G_N_ELEMENTS(destinations)];
    const guint8 *asked = data + 2, *end = data + size;
    const guint8 *divider = memmem(asked, size - 2, DIVIDER, strlen(DIVIDER));
    const guint8 *answer = divider ? divider + strlen(DIVIDER) : end;
    gsize asked_size = (gsize)((divider ? divider : end) - asked);

    cordon_autofd int upstream = preloaded(answer, (gsize)(end - answer), data[1], &server);
    serve(to->host, to->route, preloaded(asked, asked_size, data[1], &guest),
          json_pack("{sb}", "proxy", to->proxied), dial_once, &upstream);
    cordon_close(&upstream);

    g_autoptr(GByteArray) sent = drain(server), heard = drain(guest);
    if (to->route == CORDON_GATEWAY_REFUSE)
        g_assert_cmpuint(sent->len, ==, 0);
    if (to->route == CORDON_GATEWAY_INSPECT && !to->proxied)
        check_forwarded(sent, to->host);
    if (g_str_equal(to->host, "a.test") && !holds_secret(asked, asked_size))
        g_assert_false(holds_secret(heard->data, heard->len));
    return 0;
}
