/* A gateway without a supervisor, and what must hold of whatever it sends. */
#pragma once

#include "base/file.h"
#include "base/message.h"
#include "gateway/http2/session.h"
#include "gateway/peer.h"
#include "gateway/serve.h"
#include "os/os.h"

#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

/* Small enough for every socket to hold all that is written to it. */
#define INPUT_MAX 2048
#define SECRET "real-secret-value"
#define TOKEN "login-token-value"

static CordonGateway *gateway_get(void)
{
    static const char *const rules[] = { "GET,POST,WEBSOCKET a.test/ok*", "GET b.test/ok*",
                                         "POST api.anthropic.com/ok*" };
    static CordonGateway gateway = { .control = -1 };

    if (gateway.policy)
        return &gateway;
    signal(SIGPIPE, SIG_IGN);
    gateway.policy = cordon_policy_new();
    gateway.authority = cordon_authority_new(NULL);
    gateway.settings = json_pack("{ss s{s{ss ss ss}}}", "name", "fuzz", "keys", "KEY", "name",
                                 "KEY", "placeholder", "placeholder", "value", SECRET);
    json_object_set_new(gateway.settings, "login",
                        json_pack("{s[s] s[s]}", "tokens", TOKEN, "rules", "a.test"));
    json_object_set_new(gateway.settings, "http_proxy_login", json_string("Basic bWU6bG9naW4="));
    json_object_set_new(gateway.settings, "https_proxy_login", json_string("Basic bWU6bG9naW4="));
    g_autofree char *pem = cordon_authority_certificate(gateway.authority);
    gateway.roots = cordon_roots_new(cordon_memory_file(pem, strlen(pem)));
    for (gsize i = 0; i < G_N_ELEMENTS(rules); i++)
        g_assert_true(cordon_policy_set(gateway.policy, "allow", rules[i], NULL));
    g_assert_true(cordon_policy_set(gateway.policy, "secret", "KEY@a.test", NULL));
    return &gateway;
}

/* Returns: one end of a new socket pair. */
G_GNUC_UNUSED static int pair_new(int type, int *other)
{
    int pair[2];

    g_assert_cmpint(socketpair(AF_UNIX, type, 0, pair), ==, 0);
    *other = pair[0];
    return pair[1];
}

/* Returns: a socket to the server, or -1. */
typedef int (*Dial)(void *data);

G_GNUC_UNUSED static int dial_once(void *fd)
{
    return g_steal_fd(fd);
}

typedef struct {
    int line;
    Dial dial;
    void *data;
    json_t *reply;
} Supervisor;

static gpointer supervise(gpointer data)
{
    Supervisor *supervisor = data;

    for (;;) {
        g_auto(CordonMessage) request = { 0 };

        if (!cordon_message_receive(supervisor->line, &request, NULL))
            return NULL;
        if (!g_str_equal(cordon_json_string(request.body, "op"), "dial")) {
            cordon_message_send(supervisor->line, json_object(), NULL, 0, NULL);
            continue;
        }
        cordon_autofd int upstream = supervisor->dial(supervisor->data);
        if (upstream < 0)
            json_object_set_new(supervisor->reply, "error", json_string("no further connection"));
        cordon_message_send(supervisor->line, json_incref(supervisor->reply), &upstream,
                            upstream >= 0, NULL);
    }
}

/* Serves @stream to its end. Each dial gets @reply. Takes both. */
static void serve(const char *host, CordonGatewayRoute route, int stream, json_t *reply, Dial dial,
                  void *data)
{
    Supervisor supervisor = { .dial = dial, .data = data, .reply = reply };
    int line[2];

    g_assert_no_errno(cordon_os_packet_pair(line));
    supervisor.line = line[0];

    CordonConnection *connection =
        cordon_connection_new(gateway_get(), host, 443, route, stream, line[1]);
    GThread *thread = g_thread_new("supervisor", supervise, &supervisor);

    cordon_serve_connection(connection);
    cordon_connection_free(connection);
    g_thread_join(thread);
    close(supervisor.line);
    json_decref(reply);
    g_assert_cmpuint(gateway_get()->upstreams, ==, 0);
    g_assert_cmpuint(gateway_get()->buffered, ==, 0);
}

static gboolean holds_secret(const void *bytes, gsize size)
{
    return size > 0 && memmem(bytes, size, SECRET, strlen(SECRET));
}

static void check_granted(const CordonHttp *request, const char *host)
{
    g_assert_true(g_str_has_prefix(request->text->str, "/ok"));
    g_assert_true(g_str_has_prefix(cordon_http_get(request, "host"), host));
    if (g_str_equal(host, "b.test")) {
        g_assert_true(g_str_equal(request->method, "GET") || g_str_equal(request->method, "HEAD"));
        g_assert_cmpuint(request->body->len, ==, 0);
    }
}

/* Answers with the request's headers. Returns: whether another request may follow. */
static gboolean echo_request(CordonPeer *peer, const char *host)
{
    g_autoptr(CordonHttp) request = cordon_http_new_request();
    g_autoptr(GString) headers = g_string_new(NULL);

    if (!cordon_peer_wait_head(peer, request, -1, NULL))
        return FALSE;
    while (request->stage != CORDON_HTTP_DONE &&
           cordon_peer_wait_read(peer, request, -1, NULL) == CORDON_READ_SOME)
        continue;
    check_granted(request, host);
    cordon_http_write_headers(request, CORDON_FRAMING_NONE, headers);
    if (!g_str_equal(host, "a.test")) {
        g_assert_null(strstr(headers->str, TOKEN));
        g_assert_true(request->body->len == 0 ||
                      !memmem(request->body->data, request->body->len, TOKEN, strlen(TOKEN)));
    }

    g_autoptr(CordonHttp) response = cordon_http_new_response(g_str_equal(request->method, "HEAD"));
    response->status = 200;
    cordon_peer_queue_response(peer, request, response, FALSE);
    if (!cordon_http_forbids_body(response))
        cordon_peer_queue_body(peer, (const guint8 *)headers->str, headers->len);
    cordon_peer_queue_end(peer, response);
    return cordon_peer_wait_flushed(peer) && request->stage == CORDON_HTTP_DONE;
}

static void echo_stream(CordonStream *stream, void *host)
{
    echo_request(&(CordonPeer){ .stream = stream }, host);
}

/* Is the server on @link until the gateway hangs up. */
G_GNUC_UNUSED static void echo_requests(CordonLink *link, const char *host, gboolean http2)
{
    if (http2)
        cordon_http2_serve(link, FALSE, echo_stream, (void *)host, NULL);
    while (!http2 && echo_request(&(CordonPeer){ .link = link }, host))
        continue;
}
