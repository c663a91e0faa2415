/* Files are read and written by commands in the guest, so no tool's path means anything here. */
#include "mcp/tools.h"

#include "base/error.h"
#include "base/mutex.h"
#include "base/process.h"
#include "client/session-changes.h"
#include "client/session-exec.h"
#include "review/patch.h"
#include "store/record.h"

#define OUTPUT_LIMIT 65536
enum {
    DEFAULT_SECONDS = 120,
    MAX_SECONDS = 3600
};

typedef struct {
    const char *name, *type, *help;
    gboolean required;
} Argument;

struct CordonTool {
    const char *name, *description;
    Argument arguments[4];
    gboolean read_only;
    json_t *(*call)(const CordonToolCall *call, GError **error);
};

/* JSON strings are UTF-8, and may hold the NUL that GLib's own repair would replace. */
static json_t *to_text(const char *bytes, gsize size)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (const char *end = bytes + size, *bad; bytes < end; bytes = bad + 1) {
        g_utf8_validate_len(bytes, end - bytes, &bad);
        g_string_append_len(text, bytes, bad - bytes);
        if (bad < end)
            g_string_append_unichar(text, *bad ? 0xfffd : 0);
    }
    return json_stringn(text->str, text->len);
}

static json_t *bytes_to_text(GBytes *bytes)
{
    return to_text(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

/* Takes @text. A @note about it becomes a second part, so that the first stays exact. */
static json_t *make_result(json_t *text, const char *note, gboolean failed)
{
    json_t *parts = json_pack("[{ss so}]", "type", "text", "text", text);

    if (note)
        json_array_append_new(parts, json_pack("{ss ss}", "type", "text", "text", note));
    return json_pack("{so sb}", "content", parts, "isError", failed);
}

json_t *cordon_tool_failure(const GError *error)
{
    return make_result(to_text(error->message, strlen(error->message)), NULL, TRUE);
}

static gboolean capture(const CordonToolCall *call, const char *const *argv, GBytes *input,
                        CordonCapture *done, GError **error)
{
    gint64 seconds = cordon_json_int(call->arguments, "timeout_seconds");
    CordonExec exec = {
        .argv = argv,
        .cwd = cordon_json_string(call->arguments, "cwd"),
        .timeout_ms = (seconds > 0 ? MIN(seconds, MAX_SECONDS) : DEFAULT_SECONDS) * 1000,
        .cancel_fd = call->cancel_fd,
    };

    return cordon_session_capture(call->session, &exec, input, OUTPUT_LIMIT, done, error);
}

static gboolean check_done(const CordonCapture *done, GError **error)
{
    return done->exit.status == 0 ||
           cordon_fail(error, "%s (status %d)", (const char *)g_bytes_get_data(done->err, NULL),
                       done->exit.status);
}

static json_t *run_command(const CordonToolCall *call, GError **error)
{
    const char *const *argv =
        CORDON_STRV("sh", "-c", cordon_json_string(call->arguments, "command"));
    g_auto(CordonCapture) done = { 0 };

    if (!cordon_record_add(cordon_session_workspace(call->session)->dir, "exec",
                           json_pack("{so}", "command", cordon_json_from_strv(argv)), error) ||
        !capture(call, argv, NULL, &done, error))
        return NULL;

    json_t *facts = json_pack("{si ss so so sb}", "status", done.exit.status, "end",
                              cordon_end_name(done.exit.end), "stdout", bytes_to_text(done.out),
                              "stderr", bytes_to_text(done.err), "truncated", done.truncated);
    g_autofree char *text = json_dumps(facts, 0);
    json_t *result = make_result(json_string(text), NULL, done.exit.status != 0);
    json_object_set_new(result, "structuredContent", facts);
    return result;
}

/* Returns: the size of a page without the start of a character that the next page finishes. */
static gsize whole_characters(const char *page, gsize size)
{
    for (gsize tail = 1; tail <= MIN(size, 3); tail++) {
        if (g_utf8_get_char_validated(page + size - tail, (gssize)tail) == (gunichar)-2 &&
            (guint8)page[size - tail] >= 0xc0)
            return size - tail;
    }
    return size;
}

static json_t *read_file(const CordonToolCall *call, GError **error)
{
    static const char script[] =
        "exec <\"$1\"; [ ! -d \"$1\" ] || exec cat; tail -c \"+$2\" | head -c \"$3\"";
    guint64 offset = cordon_json_int(call->arguments, "offset");
    g_autofree char *start = g_strdup_printf("%" G_GUINT64_FORMAT, offset + 1);
    g_autofree char *count = g_strdup_printf("%d", OUTPUT_LIMIT + 1);
    const char *path = cordon_json_string(call->arguments, "path");
    g_auto(CordonCapture) done = { 0 };

    if (!capture(call, CORDON_STRV("sh", "-c", script, "read_file", path, start, count), NULL,
                 &done, error) ||
        !check_done(&done, error))
        return NULL;
    if (!done.truncated)
        return make_result(bytes_to_text(done.out), NULL, FALSE);

    const char *page = g_bytes_get_data(done.out, NULL);
    gsize size = whole_characters(page, g_bytes_get_size(done.out));
    g_autofree char *note =
        g_strdup_printf("The file goes on: read from offset %" G_GUINT64_FORMAT ".", offset + size);
    return make_result(to_text(page, size), note, FALSE);
}

static json_t *write_file(const CordonToolCall *call, GError **error)
{
    static const char script[] = "mkdir -p -- \"$(dirname -- \"$1\")\" && cat >\"$1\"";
    const json_t *content = json_object_get(call->arguments, "content");
    g_autoptr(GBytes) input = g_bytes_new(json_string_value(content), json_string_length(content));
    const char *path = cordon_json_string(call->arguments, "path");
    g_auto(CordonCapture) done = { 0 };

    if (!capture(call, CORDON_STRV("sh", "-c", script, "write_file", path), input, &done, error) ||
        !check_done(&done, error))
        return NULL;
    return make_result(json_sprintf("Wrote %zu bytes.", g_bytes_get_size(input)), NULL, FALSE);
}

static json_t *diff(const CordonToolCall *call, GError **error)
{
    /* A collection replaces the stored change set that the patch is then read from. */
    static GMutex collecting;
    CORDON_HOLD(&collecting);
    g_autoptr(CordonChanges) changes = cordon_session_collect_within(
        call->session, DEFAULT_SECONDS * 1000, call->cancel_fd, error);
    g_autoptr(CordonPatch) patch = changes ? cordon_patch_new(changes, FALSE, error) : NULL;
    g_autoptr(GString) text = g_string_new(NULL);

    if (!patch)
        return NULL;
    for (guint i = 0; i < changes->files->len && text->len <= OUTPUT_LIMIT; i++) {
        gsize size;
        const char *part = cordon_patch_part(patch, changes->files->pdata[i], &size);

        g_string_append_len(text, part, (gssize)MIN(size, OUTPUT_LIMIT + 1));
    }

    g_autofree char *totals = cordon_changes_describe(changes, FALSE);
    g_autofree char *note =
        g_strconcat(totals, text->len > OUTPUT_LIMIT ? ". The patch was cut short." : ".", NULL);
    return make_result(to_text(text->str, MIN(text->len, OUTPUT_LIMIT)), note, FALSE);
}

#define PATH_ARGUMENT \
    { \
        "path", "string", "Absolute, or relative to the project", TRUE \
    }

static const CordonTool tools[] = {
    { "run_command",
      "Run a shell command in the VM. Each output is cut at 64 KiB.",
      { { "command", "string", "Given to sh -c", TRUE },
        { "cwd", "string", "Where to run it; the project by default" },
        { "timeout_seconds", "integer", "120 by default, 3600 at most" } },
      .call = run_command },
    { "read_file",
      "Read up to 64 KiB of a file in the VM.",
      { PATH_ARGUMENT, { "offset", "integer", "The byte to start at" } },
      .read_only = TRUE,
      .call = read_file },
    { "write_file",
      "Create or replace a file in the VM, making its folders.",
      { PATH_ARGUMENT, { "content", "string", "The whole new text", TRUE } },
      .call = write_file },
    { "diff", "Show the changes made to the project so far, as the user will review them.",
      .read_only = TRUE, .call = diff },
};

static json_t *describe(const CordonTool *tool)
{
    json_t *properties = json_object(), *required = json_array();

    for (const Argument *argument = tool->arguments; argument->name; argument++) {
        json_object_set_new(
            properties, argument->name,
            json_pack("{ss ss}", "type", argument->type, "description", argument->help));
        if (argument->required)
            json_array_append_new(required, json_string(argument->name));
    }
    return json_pack("{ss ss s{ss so so} s{sb}}", "name", tool->name, "description",
                     tool->description, "inputSchema", "type", "object", "properties", properties,
                     "required", required, "annotations", "readOnlyHint", tool->read_only);
}

json_t *cordon_tools_list(void)
{
    json_t *list = json_array();

    for (gsize i = 0; i < G_N_ELEMENTS(tools); i++)
        json_array_append_new(list, describe(&tools[i]));
    return list;
}

const CordonTool *cordon_tool_find(const char *name)
{
    for (gsize i = 0; i < G_N_ELEMENTS(tools); i++)
        if (g_strcmp0(tools[i].name, name) == 0)
            return &tools[i];
    return NULL;
}

static gboolean check_argument(const Argument *argument, const json_t *value, GError **error)
{
    if (!value)
        return !argument->required || cordon_fail(error, "\"%s\" is missing", argument->name);
    if (g_str_equal(argument->type, "integer"))
        return (json_is_integer(value) && json_integer_value(value) >= 0) ||
               cordon_fail(error, "\"%s\" must be a whole number, 0 or more", argument->name);
    if (!json_is_string(value))
        return cordon_fail(error, "\"%s\" must be a string", argument->name);
    /* Every string but a file's content ends up in an argument list, which a NUL would cut. */
    return g_str_equal(argument->name, "content") ||
           strlen(json_string_value(value)) == json_string_length(value) ||
           cordon_fail(error, "\"%s\" may not hold a NUL", argument->name);
}

json_t *cordon_tool_call(const CordonTool *tool, const CordonToolCall *call)
{
    g_autoptr(GError) error = NULL;

    for (const Argument *argument = tool->arguments; argument->name; argument++)
        if (!check_argument(argument, json_object_get(call->arguments, argument->name), &error))
            return cordon_tool_failure(error);

    json_t *result = tool->call(call, &error);
    return result ? result : cordon_tool_failure(error);
}
