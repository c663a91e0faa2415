/* Each tool call has a thread, so a long command delays neither other calls nor its own cancel. */
#include "mcp/server.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/mutex.h"
#include "base/notice.h"
#include "mcp/revision.h"
#include "mcp/tools.h"
#include "os/os.h"

enum {
    MAX_LINE = 16 * 1024 * 1024,
    MAX_CALLS = 32
};

typedef struct {
    json_t *request;
    const CordonTool *tool;
    CordonToolCall call;
    const CordonListener *listener;
    GThread *thread;
    gint cancelled, done;
} Job;

struct CordonMcp {
    const CordonSession *session;
    GPtrArray *jobs;
    GString *line;
    gboolean whole; /* @line has ended, and is not yet handled */
    char input[65536];
    gsize next, size; /* of @input */
};

/* Takes @message. */
static void send_message(json_t *message)
{
    static GMutex writing;
    g_autofree char *text = json_dumps(message, JSON_COMPACT);

    json_decref(message);
    CORDON_HOLD(&writing);
    if (text && cordon_write_all(STDOUT_FILENO, text, strlen(text)))
        cordon_write_all(STDOUT_FILENO, "\n", 1);
}

/* A copy, since threads share the request. */
static json_t *copy_id(const json_t *request)
{
    return json_deep_copy(json_object_get(request, "id"));
}

/* Takes @result. */
static void answer(const json_t *request, json_t *result)
{
    if (cordon_mcp_stands_alone(request))
        cordon_mcp_complete(result);
    send_message(
        json_pack("{ss so so}", "jsonrpc", "2.0", "id", copy_id(request), "result", result));
}

/* Takes @error. @request is NULL if it has no id that can be read. */
static void send_error(const json_t *request, json_t *error)
{
    send_message(
        json_pack("{ss so? so}", "jsonrpc", "2.0", "id", copy_id(request), "error", error));
}

static void refuse(const json_t *request, CordonMcpCode code, const char *message)
{
    send_error(request, cordon_mcp_error(code, message));
}

static gpointer work(gpointer data)
{
    Job *job = data;

    cordon_listen(job->listener);
    g_autoptr(json_t) result = cordon_tool_call(job->tool, &job->call);

    if (!g_atomic_int_get(&job->cancelled))
        answer(job->request, g_steal_pointer(&result));
    g_atomic_int_set(&job->done, TRUE);
    return NULL;
}

static void cancel(Job *job)
{
    g_atomic_int_set(&job->cancelled, TRUE);
    cordon_os_event_raise(job->call.cancel_fd);
}

static void finish(gpointer data)
{
    Job *job = data;

    g_thread_join(job->thread);
    close(job->call.cancel_fd);
    json_decref(job->request);
    g_free(job);
}

static void start_call(CordonMcp *server, json_t *request, const json_t *params)
{
    const CordonTool *tool = cordon_tool_find(cordon_json_string(params, "name"));
    g_autoptr(GError) error = NULL;

    if (!tool) {
        refuse(request, CORDON_MCP_INVALID_PARAMS, "unknown tool; tools/list names them");
        return;
    }
    for (guint i = server->jobs->len; i-- > 0;)
        if (g_atomic_int_get(&((Job *)server->jobs->pdata[i])->done))
            g_ptr_array_remove_index_fast(server->jobs, i);

    CordonToolCall call = { server->session, json_object_get(params, "arguments"), -1 };
    if (server->jobs->len >= MAX_CALLS)
        cordon_fail(&error, "%d calls are in progress; wait for one or cancel it", MAX_CALLS);
    else if ((call.cancel_fd = cordon_os_event()) < 0)
        cordon_fail_errno(&error, "cannot start the call");
    if (error) {
        answer(request, cordon_tool_failure(error));
        return;
    }
    Job *job = g_new(Job, 1);
    *job = (Job){
        .request = json_incref(request), .tool = tool, .call = call, .listener = cordon_listener()
    };
    job->thread = g_thread_new("call", work, job);
    g_ptr_array_add(server->jobs, job);
}

static void cancel_call(const CordonMcp *server, const json_t *id)
{
    for (guint i = 0; i < server->jobs->len; i++) {
        Job *job = server->jobs->pdata[i];

        if (json_equal(json_object_get(job->request, "id"), id))
            cancel(job);
    }
}

/* The tools never change, so a subscription is granted nothing and ends at once. */
static void end_subscription(const json_t *request)
{
    g_autoptr(json_t) meta =
        json_pack("{so}", "io.modelcontextprotocol/subscriptionId", copy_id(request));

    send_message(json_pack("{ss ss s{sO s{}}}", "jsonrpc", "2.0", "method",
                           "notifications/subscriptions/acknowledged", "params", "_meta", meta,
                           "notifications"));
    answer(request, json_pack("{sO}", "_meta", meta));
}

static void list_tools(const json_t *request)
{
    json_t *result = json_pack("{so}", "tools", cordon_tools_list());

    answer(request, cordon_mcp_stands_alone(request) ? cordon_mcp_cacheable(result) : result);
}

static void handle_request(CordonMcp *server, json_t *request, const char *method)
{
    const json_t *params = json_object_get(request, "params");
    gboolean alone = cordon_mcp_stands_alone(request);
    json_t *error = alone ? cordon_mcp_check_meta(request) : NULL;

    if (error)
        send_error(request, error);
    else if (g_str_equal(method, "initialize"))
        answer(request, cordon_mcp_initialize(params));
    else if (g_str_equal(method, "server/discover"))
        answer(request, cordon_mcp_discover());
    else if (g_str_equal(method, "ping") && !alone)
        answer(request, json_object());
    else if (g_str_equal(method, "subscriptions/listen") && alone)
        end_subscription(request);
    else if (g_str_equal(method, "tools/list"))
        list_tools(request);
    else if (g_str_equal(method, "tools/call"))
        start_call(server, request, params);
    else
        refuse(request, CORDON_MCP_NO_METHOD, "unknown method");
}

/* @message is NULL for a line that is not JSON. */
static void handle(CordonMcp *server, json_t *message)
{
    const char *method = cordon_json_string(message, "method");
    const json_t *id = json_object_get(message, "id");

    if (!message)
        refuse(NULL, CORDON_MCP_PARSE_ERROR, "this line is not JSON");
    else if (id && !json_is_string(id) && !json_is_number(id))
        refuse(NULL, CORDON_MCP_INVALID_REQUEST, "an id is a string or a number");
    else if (!method)
        refuse(message, CORDON_MCP_INVALID_REQUEST, "a request is an object with a method");
    else if (g_str_equal(method, "notifications/cancelled"))
        cancel_call(server, json_object_get(json_object_get(message, "params"), "requestId"));
    else if (id) /* other notifications need nothing */
        handle_request(server, message, method);
    g_string_truncate(server->line, 0);
    server->whole = FALSE;
}

static gboolean read_input(CordonMcp *server, int stop_fd)
{
    struct pollfd watched[] = { { STDIN_FILENO, POLLIN, 0 }, { stop_fd, POLLIN, 0 } };

    if (TEMP_FAILURE_RETRY(cordon_os_poll(watched, 2, -1)) <= 0 || watched[1].revents)
        return FALSE;

    ssize_t count = read(STDIN_FILENO, server->input, sizeof server->input);
    server->next = 0;
    server->size = MAX(count, 0);
    return count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
}

/* An overlong line is cut, so that it fails to parse and the next one starts clean. */
static gboolean read_line(CordonMcp *server, int stop_fd)
{
    while (!server->whole) {
        if (server->next == server->size) {
            if (!read_input(server, stop_fd))
                return FALSE;
            continue;
        }
        char byte = server->input[server->next++];
        if (byte == '\n')
            server->whole = server->line->len > 0;
        else if (server->line->len < MAX_LINE)
            g_string_append_c(server->line, byte);
    }
    return TRUE;
}

static json_t *parse_line(const CordonMcp *server)
{
    return json_loadb(server->line->str, server->line->len, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
}

CordonMcp *cordon_mcp_new(void)
{
    CordonMcp *server = g_new0(CordonMcp, 1);

    server->jobs = g_ptr_array_new_with_free_func(finish);
    server->line = g_string_new(NULL);
    return server;
}

void cordon_mcp_free(CordonMcp *server)
{
    g_ptr_array_unref(server->jobs);
    g_string_free(server->line, TRUE);
    g_free(server);
}

gboolean cordon_mcp_await_client(CordonMcp *server)
{
    while (read_line(server, -1)) {
        g_autoptr(json_t) message = parse_line(server);

        if (g_strcmp0(cordon_json_string(message, "method"), "server/discover") != 0)
            return TRUE;
        handle(server, message);
    }
    return FALSE;
}

void cordon_mcp_serve(CordonMcp *server, const CordonSession *session, int stop_fd)
{
    server->session = session;
    while (read_line(server, stop_fd)) {
        g_autoptr(json_t) message = parse_line(server);

        handle(server, message);
    }
    for (guint i = 0; i < server->jobs->len; i++)
        cancel(server->jobs->pdata[i]);
    g_ptr_array_set_size(server->jobs, 0);
}
