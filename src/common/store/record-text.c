/* Entries of the record as lines for a person. */
#include "base/json.h"
#include "base/text.h"
#include "store/record.h"

static const char *text_of(const json_t *entry, const char *key)
{
    const char *text = cordon_json_string(entry, key);

    return text ? text : "";
}

static void append_value(GString *line, const json_t *value)
{
    gsize i;
    const json_t *item;

    if (json_is_array(value)) {
        json_array_foreach (value, i, item) {
            g_autofree char *dumped = json_dumps(item, JSON_COMPACT | JSON_ENCODE_ANY);
            g_string_append_printf(line, " %s",
                                   json_is_string(item) ? json_string_value(item) : dumped);
        }
    } else if (json_is_string(value)) {
        g_string_append_printf(line, " %s", json_string_value(value));
    } else {
        g_autofree char *dumped = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
        g_string_append_printf(line, " %s", dumped);
    }
}

static void append_field(GString *line, const json_t *entry, const char *key, const char *label)
{
    const json_t *value = json_object_get(entry, key);

    if (value) {
        g_string_append(line, label);
        append_value(line, value);
    }
}

static void append_sizes(GString *line, const json_t *entry)
{
    g_autofree char *sent = cordon_text_size((guint64)cordon_json_int(entry, "sent"));
    g_autofree char *received = cordon_text_size((guint64)cordon_json_int(entry, "received"));

    g_string_append_printf(line, ", sent %s, received %s", sent, received);
}

static void append_outcome(GString *line, const json_t *entry)
{
    if (cordon_json_bool(entry, "unfinished")) {
        g_string_append(line, " unfinished");
        return;
    }
    if (cordon_json_int(entry, "status") != 0)
        append_field(line, entry, "status", "");
    else
        g_string_append(line, " cancelled");
    append_sizes(line, entry);
}

static void append_request(GString *line, const char *event, const json_t *entry)
{
    gboolean tls = cordon_json_bool(entry, "tls");
    int port = (int)cordon_json_int(entry, "port");

    append_field(line, entry, "method", "");
    g_string_append_printf(line, " %s://%s", tls ? "https" : "http", text_of(entry, "host"));
    if (port != (tls ? 443 : 80))
        g_string_append_printf(line, ":%d", port);
    g_string_append(line, text_of(entry, "path"));
    if (!g_str_equal(text_of(entry, "verdict"), "allowed") && cordon_json_int(entry, "sent") == 0)
        return;
    if (g_str_equal(event, "request"))
        append_outcome(line, entry);
    append_field(line, entry, "secrets", ", secret");
    append_field(line, entry, "model", ", model");
    append_field(line, entry, "input_tokens", ", tokens in");
    append_field(line, entry, "output_tokens", ", out");
    append_field(line, entry, "dropped", ", fields left out:");
    append_field(line, entry, "warning", ";");
}

static void append_traffic(GString *line, const char *event, const json_t *entry)
{
    if (g_str_equal(event, "request") || g_str_equal(event, "begin")) {
        append_request(line, event, entry);
    } else {
        append_field(line, entry, "host", "");
        if (json_object_get(entry, "port"))
            g_string_append_printf(line, ":%d", (int)cordon_json_int(entry, "port"));
        append_field(line, entry, "type", "");
        if (g_str_equal(event, "relay"))
            append_sizes(line, entry);
    }
    if (json_object_get(entry, "verdict") && !g_str_equal(text_of(entry, "verdict"), "allowed"))
        append_field(line, entry, "verdict", "");
    append_field(line, entry, "reason", ":");
    append_field(line, entry, "fix", "; to grant it:");
}

/* Objects, such as the whole policy, are left to --json. */
static void append_fields(GString *line, json_t *entry)
{
    static const char *const common[] = { "version", "time", "event", NULL };
    const char *key, *separator = "";
    json_t *value;

    json_object_foreach (entry, key, value) {
        if (g_strv_contains(common, key) || json_is_object(value) || json_is_null(value) ||
            (json_is_array(value) && json_array_size(value) == 0))
            continue;
        g_string_append_printf(line, "%s %s:", separator, key);
        append_value(line, value);
        separator = ";";
    }
}

char *cordon_record_describe(json_t *entry)
{
    const char *event = text_of(entry, "event");
    g_autoptr(GString) line = g_string_new(NULL);

    g_string_printf(line, "%-10s", event);
    if (json_object_get(entry, "host"))
        append_traffic(line, event, entry);
    else if (g_str_equal(event, "full"))
        g_string_append_printf(line, " further %s are only counted", text_of(entry, "kind"));
    else
        append_fields(line, entry);
    return cordon_text_escape(line->str);
}
