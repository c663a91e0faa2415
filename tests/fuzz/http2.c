/*
 * Runs a whole HTTP/2 connection without TLS. The input is a byte that picks the destination, a
 * byte that picks the kind of server, the guest's frames after its settings, DIVIDER, and the
 * frames of a scripted server after its own. Whatever they are, a server gets only requests that
 * were granted, no stranger gets the login's token, and the guest gets no secret.
 */
#include "gateway.h"

#include <nghttp2/nghttp2.h>
#include <sys/stat.h>

#define DIVIDER "\n--\n"
#define SETTINGS "\0\0\0\4\0\0\0\0\0"
#define GOAWAY "\0\0\10\7\0\0\0\0\0\0\0\0\0\0\0\0\0"
#define SERVERS_MAX 8
/* Frames can leave either side waiting for ever. Giving up early only makes a run shallower. */
#define QUIET_MS 10

typedef enum {
    ECHOES_HTTP1,
    ECHOES_HTTP2,
    SCRIPTED,
    KINDS
} Kind;

typedef struct {
    const char *host;
    CordonGatewayRoute route;
} Destination;

static const Destination destinations[] = {
    { "a.test", CORDON_GATEWAY_INSPECT },
    { "b.test", CORDON_GATEWAY_INSPECT },
    { "api.anthropic.com", CORDON_GATEWAY_INSPECT },
    { "c.test", CORDON_GATEWAY_REFUSE },
};

typedef struct {
    const Destination *to;
    Kind kind;
    const guint8 *asked, *script;
    gsize asked_size, script_size;
    CordonLink *guest;
    GByteArray *heard;
    GPtrArray *servers; /* GThread */
} Run;

typedef struct {
    const Run *run;
    CordonLink *link;
} Server;

static void say(CordonLink *link, const void *bytes, gsize size)
{
    cordon_link_queue(link, bytes, size);
    cordon_link_wait_flushed(link);
}

static void listen_until_quiet(CordonLink *link, int quiet_ms, GByteArray *heard)
{
    while (cordon_link_wait_readable(link, quiet_ms)) {
        if (heard)
            g_byte_array_append(heard, link->unread, (guint)link->unread_size);
        cordon_link_consume(link, link->unread_size);
    }
}

static gpointer be_server(gpointer data)
{
    g_autofree Server *server = data;
    g_autoptr(CordonLink) link = server->link;
    const Run *run = server->run;

    if (run->kind != SCRIPTED) {
        echo_requests(link, run->to->host, run->kind == ECHOES_HTTP2);
        return NULL;
    }
    say(link, SETTINGS, sizeof SETTINGS - 1);
    listen_until_quiet(link, QUIET_MS / 4, NULL);
    say(link, run->script, run->script_size);
    cordon_link_finish(link);
    return NULL;
}

static int dial(void *data)
{
    Run *run = data;
    int far;

    g_assert_cmpint(run->to->route, !=, CORDON_GATEWAY_REFUSE);
    if (run->servers->len == SERVERS_MAX)
        return -1;
    int near = pair_new(SOCK_STREAM, &far);
    Server *server = g_memdup2(&(Server){ run, cordon_link_new(far) }, sizeof *server);
    g_ptr_array_add(run->servers, g_thread_new("server", be_server, server));
    return near;
}

static gpointer be_guest(gpointer data)
{
    Run *run = data;

    say(run->guest, NGHTTP2_CLIENT_MAGIC SETTINGS, sizeof NGHTTP2_CLIENT_MAGIC SETTINGS - 1);
    say(run->guest, run->asked, run->asked_size);
    say(run->guest, GOAWAY, sizeof GOAWAY - 1);
    listen_until_quiet(run->guest, QUIET_MS, run->heard);
    cordon_link_free(run->guest);
    return NULL;
}

/* That folder has a link for each. */
static nlink_t count_threads(void)
{
    struct stat tasks;

    g_assert_no_errno(stat("/proc/self/task", &tasks));
    return tasks.st_nlink;
}

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size)
{
    if (size < 2)
        return 0;
    const guint8 *asked = data + 2, *end = data + size;
    const guint8 *divider = memmem(asked, size - 2, DIVIDER, strlen(DIVIDER));
    const guint8 *script = divider ? divider + strlen(DIVIDER) : end;
    g_autoptr(GByteArray) heard = g_byte_array_new();
    g_autoptr(GPtrArray) servers = g_ptr_array_new();
    int far, stream = pair_new(SOCK_STREAM, &far);
    Run run = {
        .to = &destinations[data[0] % G_N_ELEMENTS(destinations)],
        .kind = data[1] % KINDS,
        .asked = asked,
        .asked_size = (gsize)((divider ? divider : end) - asked),
        .script = script,
        .script_size = (gsize)(end - script),
        .guest = cordon_link_new(far),
        .heard = heard,
        .servers = servers,
    };

    gateway_get();
    nlink_t threads = count_threads();
    GThread *guest = g_thread_new("guest", be_guest, &run);
    serve(run.to->host, run.to->route, stream, json_object(), dial, &run);
    g_thread_join(guest);
    for (guint i = 0; i < servers->len; i++)
        g_thread_join(servers->pdata[i]);
    /* Streams have detached threads, and what one holds while it exits would pass for a leak. */
    while (count_threads() > threads)
        g_thread_yield();
    if (g_str_equal(run.to->host, "a.test") && !holds_secret(asked, run.asked_size))
        g_assert_false(holds_secret(heard->data, heard->len));
    return 0;
}
