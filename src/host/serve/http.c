#include "serve/http.h"

#include "base/error.h"
#include "base/file.h"
#include "os/os.h"
#include "print/print.h"
#include "serve/bounds.h"
#include "serve/fault.h"
#include "serve/guard.h"
#include "serve/inward.h"

#include <errno.h>
#include <netinet/in.h>

enum {
    BUFFER = 64 * 1024,
    STACK = 8 * 1024 * 1024,        /* as the client library has in a main thread */
    CONNECTION_MEMORY = 256 * 1024, /* for the head, and then for pieces of the body */
    STRANGER_PATIENCE_S = 10,
    IDLE_PATIENCE_S = 600, /* longer than the clients keep an idle connection */
    STRANGER_BODY_MAX = 64 * 1024
};

typedef struct {
    CordonCall *call;
    gboolean admitted;
    CordonInward *inward; /* nullable */
    GByteArray *body;
    /* The library takes no answer while a body is coming, so the rest of that is read and dropped.
     */
    GError *error;
    guint64 dropped;
} Exchange;

int cordon_serve_http_listen(guint16 *port, GError **error)
{
    struct sockaddr_in address = { .sin_family = AF_INET,
                                   .sin_port = htons(*port),
                                   .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    cordon_autofd int fd = cordon_os_stream_socket(AF_INET, O_NONBLOCK);

    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
        bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof address }) < 0) {
        cordon_fail(error, "cannot listen on 127.0.0.1:%u: %s; choose another --port", *port,
                    g_strerror(errno));
        return -1;
    }
    *port = ntohs(address.sin_port);
    return g_steal_fd(&fd);
}

static enum MHD_Result add_value(void *call, enum MHD_ValueKind kind, const char *name,
                                 size_t name_size G_GNUC_UNUSED, const char *value, size_t size)
{
    (kind == MHD_HEADER_KIND ? cordon_call_add_header : cordon_call_add_query)(call, name, value,
                                                                               size);
    return MHD_YES;
}

static gboolean admit(const CordonApi *api, const CordonCall *call, char **sandbox, GError **error)
{
    g_autoptr(GPtrArray) all =
        cordon_guard_is_signed(call) ? cordon_fleet_list(api->fleet, FALSE) : g_ptr_array_new();
    g_autofree const char **ids = g_new0(const char *, all->len + 1);

    for (guint i = 0; i < all->len; i++)
        ids[i] = cordon_sandbox_id(all->pdata[i]);
    return cordon_guard_admit(call, api->key, ids, g_get_real_time() / G_USEC_PER_SEC, sandbox,
                              error);
}

static gboolean check_encoding(const CordonCall *call, GError **error)
{
    const char *encoding = cordon_call_header(call, "content-encoding");

    return encoding == NULL || g_str_equal(encoding, "identity") ||
           (g_str_equal(encoding, "gzip") && cordon_call_is(call, "POST", "/files")) ||
           cordon_refuse(error, CORDON_FAULT_UNSUPPORTED,
                         "cordon serve does not support Content-Encoding %.20s here", encoding);
}

static Exchange *begin(const CordonApi *api, struct MHD_Connection *connection, CordonCall *call)
{
    Exchange *exchange = g_new0(Exchange, 1);
    g_autofree char *sandbox = NULL;

    MHD_get_connection_values_n(connection, MHD_HEADER_KIND | MHD_GET_ARGUMENT_KIND, add_value,
                                call);
    exchange->call = call;
    exchange->body = g_byte_array_new();
    exchange->admitted = admit(api, call, &sandbox, &exchange->error);
    if (!exchange->admitted)
        return exchange;

    /* A command may be silent for as long as it likes. */
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, 0u);
    cordon_print_notices();
    if (check_encoding(call, &exchange->error) && sandbox != NULL)
        exchange->inward =
            cordon_inward_new(connection, call, api->fleet, sandbox, &exchange->error);
    return exchange;
}

/* Returns: whether to read on. */
static gboolean take(Exchange *exchange, const char *bytes, gsize size)
{
    if (exchange->error != NULL)
        return (exchange->dropped += size) <=
               (exchange->admitted ? CORDON_SERVE_UPLOAD : STRANGER_BODY_MAX);
    if (exchange->inward != NULL && cordon_inward_is_fed(exchange->inward))
        cordon_inward_feed(exchange->inward, bytes, size, &exchange->error);
    else if (exchange->body->len + size > CORDON_SERVE_BODY)
        cordon_refuse(&exchange->error, CORDON_FAULT_TOO_LARGE, "the body is over 8 MiB");
    else
        g_byte_array_append(exchange->body, (const guint8 *)bytes, (guint)size);
    return TRUE;
}

/* Once the answer has begun, all that can be said of a failure is that the body broke off. */
static ssize_t read_relay(void *relay, uint64_t offset G_GNUC_UNUSED, char *buffer, size_t size)
{
    gssize count = cordon_relay_read(relay, buffer, size, NULL);

    return count > 0    ? count
           : count == 0 ? MHD_CONTENT_READER_END_OF_STREAM
                        : MHD_CONTENT_READER_END_WITH_ERROR;
}

static void free_relay(void *relay)
{
    cordon_relay_free(relay);
}

static enum MHD_Result send_answer(struct MHD_Connection *connection, CordonAnswer *answer)
{
    struct MHD_Response *response =
        answer->relay != NULL
            ? MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BUFFER, read_relay, answer->relay,
                                                free_relay)
            : MHD_create_response_from_buffer(g_bytes_get_size(answer->body),
                                              (void *)g_bytes_get_data(answer->body, NULL),
                                              MHD_RESPMEM_MUST_COPY);

    if (response == NULL)
        return MHD_NO;
    answer->relay = NULL;
    if (answer->type != NULL)
        MHD_add_response_header(response, "Content-Type", answer->type);
    if (answer->next_token != NULL)
        MHD_add_response_header(response, "X-Next-Token", answer->next_token);
    /* A browser that is given a signed URL must not run what the guest wrote. */
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Content-Security-Policy", "sandbox");

    enum MHD_Result result = MHD_queue_response(connection, answer->status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result finish(const CordonApi *api, struct MHD_Connection *connection,
                              Exchange *exchange)
{
    g_auto(CordonAnswer) answer = { 0 };

    if (exchange->error == NULL && exchange->inward != NULL)
        cordon_inward_answer(exchange->inward, exchange->body, &answer, &exchange->error);
    else if (exchange->error == NULL)
        cordon_api_answer(api, exchange->call, exchange->body, &answer, &exchange->error);
    if (exchange->error != NULL)
        cordon_answer_error(&answer, exchange->call, exchange->admitted, exchange->error);
    g_byte_array_unref(exchange->body);
    exchange->body = g_byte_array_new();
    return send_answer(connection, &answer);
}

static gboolean announces_much(const CordonCall *call)
{
    const char *length = cordon_call_header(call, "content-length");

    return call->flaw != NULL ||
           (length != NULL && g_ascii_strtoull(length, NULL, 10) > STRANGER_BODY_MAX);
}

static enum MHD_Result on_request(void *api, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version G_GNUC_UNUSED,
                                  const char *bytes, size_t *size, void **state)
{
    Exchange *exchange = *state;

    if (exchange == NULL) {
        *state = exchange = begin(api, connection, cordon_call_new(method, path));
        /* An answer at this point closes the connection, with the body unread. */
        return exchange->admitted || !announces_much(exchange->call)
                   ? MHD_YES
                   : finish(api, connection, exchange);
    }
    if (*size == 0)
        return finish(api, connection, exchange);

    gboolean goes_on = take(exchange, bytes, *size);
    *size = 0;
    return goes_on ? MHD_YES : MHD_NO;
}

static void on_done(void *unused G_GNUC_UNUSED, struct MHD_Connection *connection, void **state,
                    enum MHD_RequestTerminationCode how G_GNUC_UNUSED)
{
    g_autofree Exchange *exchange = g_steal_pointer(state);

    if (exchange == NULL)
        return;
    if (exchange->admitted)
        MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT,
                                  (guint)IDLE_PATIENCE_S);
    g_clear_pointer(&exchange->inward, cordon_inward_free);
    g_clear_error(&exchange->error);
    g_byte_array_unref(exchange->body);
    cordon_call_free(exchange->call);
}

gboolean cordon_serve_http_start(int listener, const CordonApi *api, GError **error)
{
    /* clang-format off */
    return MHD_start_daemon(
               MHD_USE_THREAD_PER_CONNECTION | MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0,
               NULL, NULL, on_request, (void *)api,
               MHD_OPTION_LISTEN_SOCKET, listener,
               MHD_OPTION_STRICT_FOR_CLIENT, 1,
               MHD_OPTION_CONNECTION_LIMIT, (guint)CORDON_SERVE_CONNECTIONS,
               MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY,
               MHD_OPTION_CONNECTION_TIMEOUT, (guint)STRANGER_PATIENCE_S,
               MHD_OPTION_THREAD_STACK_SIZE, (size_t)STACK,
               MHD_OPTION_NOTIFY_COMPLETED, on_done, NULL,
               MHD_OPTION_END) != NULL ||
           cordon_fail_errno(error, "cannot start the HTTP server");
    /* clang-format on */
}
