/*
 * Runs a whole connection: the input is the guest's bytes, a NUL, and the server's bytes. Whatever
 * they are, the server must get only well-formed requests for paths that were granted.
 */
#include "base/file.h"
#include "base/message.h"
#include "gateway/connection.h"

#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

/* Small enough for every socket to hold all that is written to it. */
#define INPUT_MAX 4096
#define SECRET "real-secret-value"

static CordonGateway *gateway_get(void)
{
    static CordonGateway gateway = { .control = -1 };

    if (gateway.policy)
        return &gateway;
    signal(SIGPIPE, SIG_IGN);
    gateway.policy = cordon_policy_new();
    gateway.authority = cordon_authority_new(NULL);
    gateway.settings = json_pack("{ss s{s{ss ss ss}}}", "name", "fuzz", "keys", "KEY", "name",
                                 "KEY", "placeholder", "placeholder", "value", SECRET);
    g_assert_true(
        cordon_policy_set(gateway.policy, "allow", "GET,POST,WEBSOCKET a.test/ok*", NULL));
    g_assert_true(cordon_policy_set(gateway.policy, "secret", "KEY@a.test", NULL));
    return &gateway;
}

/* Returns: a socket from which @bytes can be read. What is written to it appears on @far. */
static int preloaded(const guint8 *bytes, gsize size, int *far)
{
    int pair[2];

    g_assert_cmpint(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), ==, 0);
    g_assert_true(cordon_write_all(pair[0], bytes, size));
    shutdown(pair[0], SHUT_WR);
    *far = pair[0];
    return pair[1];
}

static void check_forwarded(int server)
{
    guint8 bytes[16 * INPUT_MAX];
    gssize size = recv(server, bytes, sizeof bytes, MSG_DONTWAIT);

    for (gssize done = 0; done < size;) {
        g_autoptr(CordonHttp) request = cordon_http_new_request();

        while (done < size && request->stage != CORDON_HTTP_DONE) {
            gssize used = cordon_http_feed(request, bytes + done, (gsize)(size - done), NULL);
            g_assert_cmpint(used, >=, 0);
            done += used;
        }
        g_assert_true(g_str_has_prefix(request->text->str, "/ok") ||
                      strchr(request->text->str, '%'));
        g_assert_cmpstr(cordon_http_get(request, "host"), ==, "a.test:443");
        if (request->websocket)
            return;
    }
}

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size)
{
    cordon_autofd int guest = -1;
    cordon_autofd int server = -1;
    int line[2];

    size = MIN(size, INPUT_MAX);
    gsize split = size > 0 ? strnlen((const char *)data, size) : 0, rest = MIN(split + 1, size);
    int upstream = preloaded(data + rest, size - rest, &server);
    g_assert_cmpint(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, line), ==, 0);
    g_assert_true(cordon_message_send(line[0], json_object(), &upstream, 1, NULL));
    shutdown(line[0], SHUT_WR);
    close(upstream);

    CordonConnection *connection =
        cordon_connection_new(gateway_get(), "a.test", 443, CORDON_GATEWAY_INSPECT,
                              preloaded(data, split, &guest), line[1]);
    cordon_connection_serve(connection);
    cordon_connection_free(connection);
    close(line[0]);
    check_forwarded(server);
    return 0;
}
