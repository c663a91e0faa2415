#include "store/record-text.h"

#include "base/text.h"

static void append_text(GString *line, const char *label, const char *text)
{
    if (text)
        g_string_append_printf(line, "%s %s", label, text);
}

static void append_sizes(GString *line, const CordonRecordEntry *entry)
{
    g_autofree char *sent = cordon_text_size((guint64)entry->sent);
    g_autofree char *received = cordon_text_size((guint64)entry->received);

    g_string_append_printf(line, ", sent %s, received %s", sent, received);
}

static void append_outcome(GString *line, const CordonRecordEntry *entry)
{
    if (entry->unfinished) {
        g_string_append(line, " unfinished");
        return;
    }
    if (entry->status != 0)
        g_string_append_printf(line, " %d", entry->status);
    else
        g_string_append(line, " cancelled");
    append_sizes(line, entry);
}

static void append_request(GString *line, const CordonRecordEntry *entry)
{
    append_text(line, "", entry->method);
    g_string_append_printf(line, " %s://%s", entry->tls ? "https" : "http", entry->host);
    if (entry->port != (entry->tls ? 443 : 80))
        g_string_append_printf(line, ":%d", entry->port);
    g_string_append(line, entry->path ? entry->path : "");
    if (entry->verdict != CORDON_RECORD_ALLOWED && entry->sent == 0)
        return;
    if (entry->event == CORDON_RECORD_REQUEST)
        append_outcome(line, entry);
    for (guint i = 0; entry->secrets[i]; i++)
        append_text(line, i == 0 ? ", secret" : "", entry->secrets[i]);
    append_text(line, ", model", entry->model);
    if (entry->has_tokens)
        g_string_append_printf(line, ", tokens in %" G_GINT64_FORMAT ", out %" G_GINT64_FORMAT,
                               entry->input_tokens, entry->output_tokens);
    append_text(line, ", fields left out:", entry->dropped);
    append_text(line, ";", entry->warning);
}

static void append_traffic(GString *line, const CordonRecordEntry *entry)
{
    if (entry->event == CORDON_RECORD_REQUEST || entry->event == CORDON_RECORD_BEGIN) {
        append_request(line, entry);
    } else {
        append_text(line, "", entry->host);
        if (entry->event != CORDON_RECORD_LOOKUP)
            g_string_append_printf(line, ":%d", entry->port);
        append_text(line, "", entry->type);
        if (entry->event == CORDON_RECORD_RELAY)
            append_sizes(line, entry);
    }
    if (entry->verdict > CORDON_RECORD_ALLOWED)
        append_text(line, "", cordon_record_verdict_name(entry->verdict));
    append_text(line, ":", entry->reason);
    append_text(line, "; to grant it:", entry->fix);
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

/* Objects, such as the whole policy, are left to --json. */
static void append_fields(GString *line, json_t *stored)
{
    static const char *const common[] = { "version", "time", "event", NULL };
    const char *key, *separator = "";
    json_t *value;

    json_object_foreach (stored, key, value) {
        if (g_strv_contains(common, key) || json_is_object(value) || json_is_null(value) ||
            (json_is_array(value) && json_array_size(value) == 0))
            continue;
        g_string_append_printf(line, "%s %s:", separator, key);
        append_value(line, value);
        separator = ";";
    }
}

char *cordon_record_describe(const CordonRecordEntry *entry)
{
    g_autoptr(GString) line = g_string_new(NULL);

    if (entry->host)
        append_traffic(line, entry);
    else if (entry->event == CORDON_RECORD_PORT)
        g_string_printf(line, " %d", entry->port);
    else if (entry->kind)
        g_string_printf(line, " further %s are only counted", entry->kind);
    else
        append_fields(line, entry->stored);
    /* Each part brings a space before it. */
    return cordon_text_escape(line->str + (line->len > 0));
}
