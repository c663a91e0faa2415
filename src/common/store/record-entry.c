#include "store/record-entry.h"

#include "base/json.h"
#include "base/process.h"

#define STATUS_MAX 999

static const char *const event_names[] = {
    [CORDON_RECORD_OTHER] = "",
    [CORDON_RECORD_START] = "start",
    [CORDON_RECORD_RESUME] = "resume",
    [CORDON_RECORD_END] = "end",
    [CORDON_RECORD_DISCARD] = "discard",
    [CORDON_RECORD_PORT] = "port",
    [CORDON_RECORD_FULL] = "full",
    [CORDON_RECORD_LOOKUP] = "lookup",
    [CORDON_RECORD_CONNECTION] = "connection",
    [CORDON_RECORD_BEGIN] = "begin",
    [CORDON_RECORD_REQUEST] = "request",
    [CORDON_RECORD_RELAY] = "relay",
    NULL,
};

static const char *const verdict_names[] = { "", "allowed", "failed", "refused", NULL };

const char *cordon_record_verdict_name(CordonRecordVerdict verdict)
{
    return verdict_names[verdict];
}

/* Returns: the place of @name among @names, or 0. */
static int find_name(const char *const *names, const char *name)
{
    for (int i = 0; names[i]; i++)
        if (g_strcmp0(names[i], name) == 0)
            return i;
    return 0;
}

static char *cut_text(const char *text)
{
    const char *end;

    if (!text)
        return NULL;
    g_utf8_validate_len(text, strnlen(text, CORDON_RECORD_TEXT_MAX), &end);
    return g_strndup(text, (gsize)(end - text));
}

static char *read_text(const json_t *stored, const char *key)
{
    return cut_text(cordon_json_string(stored, key));
}

static gint64 read_number(const json_t *stored, const char *key, gint64 most)
{
    gint64 number = cordon_json_int(stored, key);

    return CLAMP(number, 0, most);
}

static gboolean has_number(const json_t *stored, const char *key)
{
    const json_t *value = json_object_get(stored, key);

    return json_is_integer(value);
}

static gint64 read_time(const json_t *stored)
{
    g_autofree char *text = read_text(stored, "time");
    g_autoptr(GDateTime) time = text ? g_date_time_new_from_iso8601(text, NULL) : NULL;
    gint64 microseconds =
        time ? g_date_time_to_unix(time) * G_USEC_PER_SEC + g_date_time_get_microsecond(time) : 0;

    return microseconds > 0 && microseconds <= CORDON_RECORD_TIME_MAX ? microseconds : 0;
}

static GStrv read_secrets(const json_t *names)
{
    gsize size = MIN(json_array_size(names), CORDON_RECORD_SECRETS_MAX), count = 0;
    GStrv secrets = g_new0(char *, size + 1);

    for (gsize i = 0; i < size; i++)
        if ((secrets[count] = cut_text(json_string_value(json_array_get(names, i)))))
            count++;
    return secrets;
}

static void read_status(CordonRecordEntry *entry, const json_t *stored)
{
    entry->has_status = has_number(stored, "status");
    entry->status = (int)read_number(stored, "status", STATUS_MAX);
}

static void read_request(CordonRecordEntry *entry, const json_t *stored)
{
    entry->has_id = json_object_get(stored, "id") != NULL;
    entry->method = read_text(stored, "method");
    entry->path = read_text(stored, "path");
    entry->tls = cordon_json_bool(stored, "tls");
    entry->unfinished = cordon_json_bool(stored, "unfinished");
    read_status(entry, stored);
    entry->model = read_text(stored, "model");
    entry->dropped = read_text(stored, "dropped");
    entry->warning = read_text(stored, "warning");
    entry->has_tokens = has_number(stored, "input_tokens");
    entry->input_tokens = read_number(stored, "input_tokens", CORDON_RECORD_COUNT_MAX);
    entry->output_tokens = read_number(stored, "output_tokens", CORDON_RECORD_COUNT_MAX);
    entry->secrets = read_secrets(json_object_get(stored, "secrets"));
}

static void read_traffic(CordonRecordEntry *entry, const json_t *stored)
{
    const char *host = cordon_json_string(stored, "host");

    /* Leaving out the host must not keep an entry out of the totals. */
    entry->host = cut_text(host ? host : "");
    entry->port = (int)read_number(stored, "port", G_MAXUINT16);
    entry->verdict = find_name(verdict_names, cordon_json_string(stored, "verdict"));
    entry->reason = read_text(stored, "reason");
    entry->rule = read_text(stored, "rule");
    entry->fix = read_text(stored, "fix");
    entry->tcp = cordon_json_bool(stored, "tcp");
    entry->sent = read_number(stored, "sent", CORDON_RECORD_COUNT_MAX);
    entry->received = read_number(stored, "received", CORDON_RECORD_COUNT_MAX);
    if (entry->event == CORDON_RECORD_LOOKUP)
        entry->type = read_text(stored, "type");
    if (entry->event == CORDON_RECORD_BEGIN || entry->event == CORDON_RECORD_REQUEST)
        read_request(entry, stored);
}

static void read_own(CordonRecordEntry *entry, const json_t *stored)
{
    if (entry->event == CORDON_RECORD_START) {
        entry->command = cordon_json_to_strv(json_object_get(stored, "command"));
    } else if (entry->event == CORDON_RECORD_END) {
        entry->reason = read_text(stored, "reason");
        entry->error = read_text(stored, "error");
        read_status(entry, stored);
    } else if (entry->event == CORDON_RECORD_PORT) {
        entry->port = (int)read_number(stored, "host", G_MAXUINT16);
    } else if (entry->event == CORDON_RECORD_FULL) {
        entry->kind = read_text(stored, "kind");
    }
}

CordonRecordEntry *cordon_record_entry_new(const char *name, json_t *stored)
{
    CordonRecordEntry *entry = g_new0(CordonRecordEntry, 1);

    entry->stored = json_incref(stored);
    entry->event = find_name(event_names, name);
    entry->name = cut_text(name);
    entry->time = read_time(stored);
    if (entry->event >= CORDON_RECORD_LOOKUP)
        read_traffic(entry, stored);
    else
        read_own(entry, stored);
    if (!entry->secrets)
        entry->secrets = g_new0(char *, 1);
    return entry;
}

void cordon_record_entry_free(CordonRecordEntry *entry)
{
    char *texts[] = { entry->name,    entry->host,   entry->reason, entry->rule,  entry->fix,
                      entry->type,    entry->method, entry->path,   entry->model, entry->dropped,
                      entry->warning, entry->error,  entry->kind };

    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_strfreev(entry->secrets);
    g_strfreev(entry->command);
    json_decref(entry->stored);
    g_free(entry);
}

/* More than the id, and uncut, or a subverted gateway could cover one request with another. */
char *cordon_record_entry_identify(const CordonRecordEntry *entry)
{
    g_autoptr(json_t) key = json_array();

    for (const char *const *field = CORDON_STRV("id", "host", "port", "method", "path"); *field;
         field++) {
        json_t *value = json_object_get(entry->stored, *field);

        json_array_append(key, value ? value : json_null());
    }
    return json_dumps(key, JSON_COMPACT);
}

CordonRecordEntry *cordon_record_entry_unfinished(const CordonRecordEntry *begin)
{
    g_autoptr(json_t) stored = json_copy(begin->stored);

    json_object_update_new(stored, json_pack("{ss si si si sb}", "event", "request", "status", 0,
                                             "sent", 0, "received", 0, "unfinished", TRUE));
    return cordon_record_entry_new("request", stored);
}
