#include "gateway/http2/session.h"

#include "base/error.h"
#include "base/mutex.h"
#include "gateway/http2/events.h"
#include "os/os.h"

#include <unistd.h>

#define STREAMS_MAX 100
#define STREAM_WINDOW (256 * 1024)
#define SETTINGS_MAX 32
/* A peer that asks and does not read the answers would have them pile up. */
#define UNSENT_FRAMES_MAX 1000
#define GREETING_MS 30000

typedef struct {
    CordonStreamHandler handler;
    void *data;
    CordonStream *stream;
} Task;

static void start_nghttp2(CordonHttp2 *session)
{
    const nghttp2_settings_entry settings[] = {
        { NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, STREAMS_MAX },
        { NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, STREAM_WINDOW },
        { NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, CORDON_HTTP_HEAD_MAX },
        { NGHTTP2_SETTINGS_ENABLE_PUSH, 0 },
    };
    nghttp2_session_callbacks *callbacks = cordon_http2_callbacks_new();
    nghttp2_option *options;

    if (nghttp2_option_new(&options) != 0)
        g_error("nghttp2 is out of memory");
    nghttp2_option_set_no_auto_window_update(options, TRUE);
    nghttp2_option_set_max_settings(options, SETTINGS_MAX);
    nghttp2_option_set_max_send_header_block_length(options, 2 * CORDON_HTTP_HEAD_MAX);
    /* Blanks around a value are stripped, as in HTTP/1.1. */
    nghttp2_option_set_no_rfc9113_leading_and_trailing_ws_validation(options, TRUE);
    /* Until a server has said how many streams it takes. */
    nghttp2_option_set_peer_max_concurrent_streams(options, 1);
    if ((session->serving ? nghttp2_session_server_new2 : nghttp2_session_client_new2)(
            &session->nghttp2, callbacks, session, options) != 0)
        g_error("nghttp2 is out of memory");
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);
    /* The last setting is for clients to send. */
    nghttp2_submit_settings(session->nghttp2, NGHTTP2_FLAG_NONE, settings,
                            G_N_ELEMENTS(settings) - (session->serving ? 1 : 0));
    nghttp2_session_set_local_window_size(session->nghttp2, NGHTTP2_FLAG_NONE, 0,
                                          STREAMS_MAX * STREAM_WINDOW);
}

static CordonHttp2 *session_new(CordonLink *link, gboolean serving, GError **error)
{
    int bell = cordon_os_event();

    if (bell < 0) {
        cordon_fail(error, "the host has no descriptor to spare; raise `ulimit -n`");
        return NULL;
    }
    CordonHttp2 *session = g_new0(CordonHttp2, 1);
    g_mutex_init(&session->lock);
    g_cond_init(&session->released);
    g_cond_init(&session->greeting);
    session->link = link;
    session->serving = serving;
    session->bell.fd = bell;
    session->streams = g_hash_table_new(NULL, NULL);
    cordon_pace_init(&session->pace, serving);
    start_nghttp2(session);
    return session;
}

static void destroy(CordonHttp2 *session)
{
    nghttp2_session_del(session->nghttp2);
    /* These are requests whose heads never came whole. */
    g_list_free_full(g_hash_table_get_values(session->streams), (GDestroyNotify)cordon_stream_free);
    g_hash_table_unref(session->streams);
    close(session->bell.fd);
    g_clear_error(&session->error);
    g_cond_clear(&session->released);
    g_cond_clear(&session->greeting);
    g_mutex_clear(&session->lock);
    g_free(session);
}

static gboolean feed(CordonHttp2 *session, const guint8 *bytes, gsize size, GError **error)
{
    if (!cordon_pace_feed(&session->pace, bytes, size, g_get_monotonic_time(), error))
        return FALSE;
    if (nghttp2_session_get_outbound_queue_size(session->nghttp2) > UNSENT_FRAMES_MAX)
        return cordon_fail(error, "it does not read the answers to its frames");

    gssize used = nghttp2_session_mem_recv(session->nghttp2, bytes, size);
    return used >= 0 || cordon_fail(error, "%s", nghttp2_strerror((int)used));
}

/* Returns: whether anything arrived. */
static gboolean receive(CordonHttp2 *session)
{
    CordonLink *link = session->link;
    GError *error = NULL;

    if (!cordon_link_fill(link))
        return FALSE;
    if (!feed(session, link->unread, link->unread_size, &error))
        cordon_http2_dismiss(session, error);
    cordon_link_consume(link, link->unread_size);
    return TRUE;
}

/* Reads, writes, and waits if nothing came. Returns: FALSE if that was in vain. */
static gboolean turn(CordonHttp2 *session, int timeout_ms)
{
    g_mutex_lock(&session->lock);
    cordon_bell_quiet(&session->bell);
    gboolean heard = !session->over && receive(session);
    cordon_http2_send(session);
    if (session->link->ended || session->error)
        cordon_http2_end(session);
    gboolean idle = !heard && !session->over && session->arrived.length == 0;
    struct pollfd watched[] = { cordon_link_watch(session->link, TRUE),
                                { .fd = session->bell.fd, .events = POLLIN } };
    g_mutex_unlock(&session->lock);
    return !idle || poll(watched, G_N_ELEMENTS(watched), timeout_ms) != 0;
}

static gboolean is_over(CordonHttp2 *session)
{
    CORDON_HOLD(&session->lock);

    return session->over;
}

static void *run_task(void *data)
{
    Task task = *(Task *)data;

    g_free(data);
    task.handler(task.stream, task.data);
    cordon_stream_close(task.stream);
    return NULL;
}

static CordonStream *next_arrival(CordonHttp2 *session)
{
    CORDON_HOLD(&session->lock);

    return g_queue_pop_head(&session->arrived);
}

static void start_tasks(CordonHttp2 *session, CordonStreamHandler handler, void *data)
{
    for (CordonStream *stream; (stream = next_arrival(session));) {
        Task *task = g_memdup2(&(Task){ handler, data, stream }, sizeof *task);
        pthread_t thread;

        if (pthread_create(&thread, NULL, run_task, task) == 0) {
            pthread_detach(thread);
            continue;
        }
        g_free(task);
        cordon_stream_decline(stream);
        cordon_stream_close(stream);
    }
}

gboolean cordon_http2_serve(CordonLink *link, gboolean once, CordonStreamHandler handler,
                            void *data, GError **error)
{
    CordonHttp2 *session = session_new(link, TRUE, error);

    if (!session)
        return FALSE;
    session->once = once;
    for (gboolean over = FALSE; !over;) {
        turn(session, -1);
        over = is_over(session);
        start_tasks(session, handler, data);
    }
    g_mutex_lock(&session->lock);
    while (session->owned > 0)
        g_cond_wait(&session->released, &session->lock);
    g_mutex_unlock(&session->lock);

    gboolean ok = !session->error || cordon_fail(error, "%s", session->error->message);
    destroy(session);
    return ok;
}

static void *run_client(void *session)
{
    while (!is_over(session))
        turn(session, -1);
    return NULL;
}

/* Without TLS nothing was agreed, and an HTTP/1.1 server could find requests in the guest's data.
 */
static gboolean await_greeting(CordonHttp2 *session, GError **error)
{
    while (!session->greeted && !session->over && turn(session, GREETING_MS))
        continue;
    return session->greeted || cordon_fail(error, "it does not speak HTTP/2");
}

CordonHttp2 *cordon_http2_connect(CordonLink *link, GError **error)
{
    CordonHttp2 *session = session_new(link, FALSE, error);

    if (!session)
        return NULL;
    if ((link->tls || await_greeting(session, error)) &&
        (pthread_create(&session->thread, NULL, run_client, session) == 0 ||
         cordon_fail(error, "the host has no thread to spare")))
        return session;
    destroy(session);
    return NULL;
}

gboolean cordon_http2_is_open(CordonHttp2 *session)
{
    CORDON_HOLD(&session->lock);

    return !session->over && nghttp2_session_check_request_allowed(session->nghttp2);
}

guint cordon_http2_wait_capacity(CordonHttp2 *session)
{
    CORDON_HOLD(&session->lock);
    gint64 deadline = g_get_monotonic_time() + GREETING_MS * G_TIME_SPAN_MILLISECOND;

    while (!session->greeted && !session->over) {
        if (!g_cond_wait_until(&session->greeting, &session->lock, deadline))
            cordon_http2_end(session);
    }
    return nghttp2_session_get_remote_settings(session->nghttp2,
                                               NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
}

void cordon_http2_free(CordonHttp2 *session)
{
    g_mutex_lock(&session->lock);
    nghttp2_session_terminate_session(session->nghttp2, NGHTTP2_NO_ERROR);
    cordon_http2_send(session);
    cordon_http2_end(session);
    g_mutex_unlock(&session->lock);
    pthread_join(session->thread, NULL);
    destroy(session);
}
