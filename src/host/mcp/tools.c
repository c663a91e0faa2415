#include "mcp/tools.h"

#include "base/error.h"
#include "client/errand.h"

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

static CordonErrand errand_of(const CordonToolCall *call)
{
    gint64 seconds = cordon_json_int(call->arguments, "timeout_seconds");

    return (CordonErrand){
        .session = call->session,
        .cwd = cordon_json_string(call->arguments, "cwd"),
        .timeout_ms = (seconds > 0 ? (int)MIN(seconds, MAX_SECONDS) : DEFAULT_SECONDS) * 1000,
        .cancel_fd = call->cancel_fd,
        .limit = OUTPUT_LIMIT,
    };
}

static json_t *run_command(const CordonToolCall *call, GError **error)
{
    const CordonErrand errand = errand_of(call);
    g_auto(CordonCapture) done = { 0 };

    if (!cordon_errand_shell(&errand, cordon_json_string(call->arguments, "command"), &done, error))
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
    const CordonErrand errand = errand_of(call);
    guint64 offset = cordon_json_int(call->arguments, "offset");
    g_auto(CordonCapture) done = { 0 };

    if (!cordon_errand_read(&errand, cordon_json_string(call->arguments, "path"), offset, &done,
                            error))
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
    const CordonErrand errand = errand_of(call);
    const json_t *content = json_object_get(call->arguments, "content");
    g_autoptr(GBytes) input = g_bytes_new(json_string_value(content), json_string_length(content));

    if (!cordon_errand_write(&errand, cordon_json_string(call->arguments, "path"), input, error))
        return NULL;
    return make_result(json_sprintf("Wrote %zu bytes.", g_bytes_get_size(input)), NULL, FALSE);
}

static json_t *diff(const CordonToolCall *call, GError **error)
{
    const CordonErrand errand = errand_of(call);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *totals = cordon_errand_diff(&errand, text, error);

    if (!totals)
        return NULL;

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
