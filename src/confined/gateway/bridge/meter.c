/*
 * Token counts, from a reply of any size and framing. The counts sit under a few keys, and a key
 * cannot occur inside a JSON string, where its quotes would be escaped. So the meter looks for
 * those keys, has jansson parse just the value after each, and keeps nothing else.
 *
 * The last value of each count wins: servers repeat and correct them as a stream goes on.
 */
#include "gateway/bridge/meter.h"

#include "base/json.h"

#include <string.h>

enum {
    KEY_MAX = 32,        /* look this far ahead before judging a position */
    VALUE_MAX = 8192,    /* wait for this much of a value */
    CLOSING_EVENTS = 2,  /* may follow the final counts */
    BYTES_PER_TOKEN = 4, /* for estimates */
    COUNT_MAX = 1 << 30,
};

struct CordonMeter {
    CordonApi api;
    GString *unread;
    guint64 input, cache_read, cache_written, output, thoughts;
    guint64 events; /* since the output was last counted */
    gsize request_size;
};

CordonMeter *cordon_meter_new(CordonApi api, gsize request_size)
{
    CordonMeter *meter = g_new0(CordonMeter, 1);

    meter->api = api;
    meter->request_size = request_size;
    meter->unread = g_string_new("\n");
    return meter;
}

void cordon_meter_free(CordonMeter *meter)
{
    g_string_free(meter->unread, TRUE);
    g_free(meter);
}

static gboolean take(guint64 *count, const json_t *value)
{
    if (json_integer_value(value) <= 0)
        return FALSE;
    *count = (guint64)MIN(json_integer_value(value), COUNT_MAX);
    return TRUE;
}

static void read_usage(CordonMeter *meter, const json_t *usage)
{
    static const char *const inputs[] = { "prompt_tokens", "input_tokens", "promptTokenCount" };
    static const char *const outputs[] = { "completion_tokens", "output_tokens",
                                           "candidatesTokenCount" };

    for (gsize i = 0; i < G_N_ELEMENTS(inputs); i++) {
        take(&meter->input, json_object_get(usage, inputs[i]));
        if (take(&meter->output, json_object_get(usage, outputs[i])))
            meter->events = 0;
    }
    /* Anthropic and Google count these apart from the input and the output. */
    take(&meter->cache_read, json_object_get(usage, "cache_read_input_tokens"));
    take(&meter->cache_written, json_object_get(usage, "cache_creation_input_tokens"));
    take(&meter->thoughts, json_object_get(usage, "thoughtsTokenCount"));
}

static void read_ollama_input(CordonMeter *meter, const json_t *count)
{
    take(&meter->input, count);
}

static void read_ollama_output(CordonMeter *meter, const json_t *count)
{
    if (take(&meter->output, count))
        meter->events = 0;
}

static const struct {
    const char *key;
    void (*read)(CordonMeter *meter, const json_t *value);
} counts[] = {
    { "\"usage\":", read_usage },
    { "\"usageMetadata\":", read_usage },
    { "\"prompt_eval_count\":", read_ollama_input },
    { "\"eval_count\":", read_ollama_output },
};

static gboolean starts(const char *at, const char *text)
{
    return strncmp(at, text, strlen(text)) == 0;
}

/* Returns: FALSE if a count starts at @at and more of it may yet arrive. */
static gboolean read_count(CordonMeter *meter, const char *at, gsize left, gboolean last)
{
    for (gsize i = 0; i < G_N_ELEMENTS(counts); i++) {
        if (!starts(at, counts[i].key))
            continue;

        gsize skip = strlen(counts[i].key), size = MIN(left - skip, VALUE_MAX);
        json_error_t end;
        g_autoptr(json_t) value =
            json_loadb(at + skip, size, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &end);
        if (!last && size < VALUE_MAX && (gsize)end.position + KEY_MAX >= size)
            return FALSE;
        counts[i].read(meter, value);
    }
    return TRUE;
}

static void scan(CordonMeter *meter, gboolean last)
{
    const char *event = meter->api == CORDON_API_OLLAMA ? "\n{" : "\ndata:";
    GString *unread = meter->unread;
    gsize done = 0;

    for (; done + (last ? 0 : KEY_MAX) < unread->len; done++) {
        const char *at = unread->str + done;

        if (*at == '\n')
            meter->events += (guint64)starts(at, event);
        else if (*at == '\\' && at[1] != '\n')
            done++;
        else if (*at == '"' && !read_count(meter, at, unread->len - done, last))
            break;
    }
    g_string_erase(unread, 0, (gssize)MIN(done, unread->len));
}

void cordon_meter_feed(CordonMeter *meter, const void *bytes, gsize size)
{
    g_string_append_len(meter->unread, bytes, (gssize)size);
    scan(meter, FALSE);
}

CordonTokens cordon_meter_finish(CordonMeter *meter, gboolean cancelled)
{
    scan(meter, TRUE);

    CordonTokens tokens = { meter->input + meter->cache_read + meter->cache_written,
                            meter->output + meter->thoughts };
    gboolean uncounted = meter->events > (tokens.input + tokens.output > 0 ? CLOSING_EVENTS : 0);
    if (uncounted)
        tokens.output += meter->events;
    if (!tokens.input && (uncounted || cancelled))
        tokens.input = meter->request_size / BYTES_PER_TOKEN;
    return tokens;
}
