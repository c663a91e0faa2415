/* Each tool call has a thread, so a long command delays neither other calls nor its own cancel. */
#include "mcp/server.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/mutex.h"
#include "base/notice.h"
#include "mcp/tools.h"
#include "os/os.h"

enum {
    MAX_LINE = 16 * 1024 * 1024,
    MAX_CALLS = 32
};
enum {
    PARSE_ERROR = -32700,
    INVALID_REQUEST = -32600,
    NO_METHOD = -32601,
    INVALID_PARAMS = -32602
};

/* Newest first. They do not differ in the parts used here. */
static const char *const versions[] = { "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05",
                                        NULL };

typedef struct {
    json_t *request;
    const CordonTool *tool;
    CordonToolCall call;
    const CordonListener *listener;
    GThread *thread;
    gint cancelled, done;
} Job;

typedef struct {
    const CordonSession *session;
    GPtrArray *jobs;
} Server;

/* @key is "result" or "error". Takes the reference to @value. */
static void reply(const json_t *request, const char *key, json_t *value)
{
    static GMutex writing;
    g_autoptr(json_t) message =
        json_pack("{ss so? so}", "jsonrpc", "2.0", "id",
                  json_deep_copy(json_object_get(request, "id")), key, value);
    g_autofree char *text = json_dumps(message, JSON_COMPACT);

    CORDON_HOLD(&writing);
    if (text && cordon_write_all(STDOUT_FILENO, text, strlen(text)))
        cordon_write_all(STDOUT_FILENO, "\n", 1);
}

static void refuse(const json_t *request, int code, const char *message)
{
    reply(request, "error", json_pack("{si ss}", "code", code, "message", message));
}

static gpointer work(gpointer data)
{
    Job *job = data;

    cordon_listen(job->listener);
    g_autoptr(json_t) result = cordon_tool_call(job->tool, &job->call);

    if (!g_atomic_int_get(&job->cancelled))
        reply(job->request, "result", g_steal_pointer(&result));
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

static void start_call(Server *server, json_t *request, const json_t *params)
{
    const CordonTool *tool = cordon_tool_find(cordon_json_string(params, "name"));
    g_autoptr(GError) error = NULL;

    if (!tool) {
        refuse(request, INVALID_PARAMS, "unknown tool; tools/list names them");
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
        reply(request, "result", cordon_tool_failure(error));
        return;
    }
    Job *job = g_new(Job, 1);
    *job = (Job){
        .request = json_incref(request), .tool = tool, .call = call, .listener = cordon_listener()
    };
    job->thread = g_thread_new("call", work, job);
    g_ptr_array_add(server->jobs, job);
}

static void cancel_call(const Server *server, const json_t *id)
{
    for (guint i = 0; i < server->jobs->len; i++) {
        Job *job = server->jobs->pdata[i];

        if (json_equal(json_object_get(job->request, "id"), id))
            cancel(job);
    }
}

static json_t *introduce(const json_t *params)
{
    const char *wanted = cordon_json_string(params, "protocolVersion");

    return json_pack("{ss s{s{}} s{ss ss} ss}", "protocolVersion",
                     wanted && g_strv_contains(versions, wanted) ? wanted : versions[0],
                     "capabilities", "tools", "serverInfo", "name", "cordon", "version",
                     CORDON_VERSION, "instructions",
                     "These tools work on a copy of the project in a virtual machine. The user "
                     "reviews the changes before they reach the real project.");
}

static void handle(Server *server, const char *line, gsize size)
{
    g_autoptr(json_t) request = json_loadb(line, size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    const char *method = cordon_json_string(request, "method");
    const json_t *params = json_object_get(request, "params");

    if (!request)
        refuse(NULL, PARSE_ERROR, "this line is not JSON");
    else if (!method)
        refuse(request, INVALID_REQUEST, "a request is an object with a method");
    else if (g_str_equal(method, "notifications/cancelled"))
        cancel_call(server, json_object_get(params, "requestId"));
    else if (!json_object_get(request, "id"))
        return; /* other notifications need nothing */
    else if (g_str_equal(method, "initialize"))
        reply(request, "result", introduce(params));
    else if (g_str_equal(method, "ping"))
        reply(request, "result", json_object());
    else if (g_str_equal(method, "tools/list"))
        reply(request, "result", json_pack("{so}", "tools", cordon_tools_list()));
    else if (g_str_equal(method, "tools/call"))
        start_call(server, request, params);
    else
        refuse(request, NO_METHOD, "unknown method");
}

/* An overlong line is cut, so that it fails to parse and the next one starts clean. */
static void take_input(Server *server, GString *line, const char *bytes, gsize size)
{
    for (gsize i = 0; i < size; i++) {
        if (bytes[i] != '\n' && line->len < MAX_LINE)
            g_string_append_c(line, bytes[i]);
        if (bytes[i] == '\n' && line->len > 0) {
            handle(server, line->str, line->len);
            g_string_truncate(line, 0);
        }
    }
}

void cordon_mcp_serve(const CordonSession *session, int stop_fd)
{
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func(finish);
    g_autoptr(GString) line = g_string_new(NULL);
    Server server = { session, jobs };
    struct pollfd watched[] = { { STDIN_FILENO, POLLIN, 0 }, { stop_fd, POLLIN, 0 } };

    while (TEMP_FAILURE_RETRY(poll(watched, 2, -1)) > 0 && !watched[1].revents) {
        char chunk[65536];
        ssize_t count = read(STDIN_FILENO, chunk, sizeof chunk);

        if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR))
            break;
        take_input(&server, line, chunk, MAX(count, 0));
    }
    for (guint i = 0; i < jobs->len; i++)
        cancel(jobs->pdata[i]);
}
