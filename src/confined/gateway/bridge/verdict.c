#include "gateway/bridge/verdict.h"

#include "base/json.h"
#include "base/text.h"
#include "gateway/bridge/body.h"

enum {
    REASON_MAX = 500
};

static json_t *error_shape(CordonApi api, const char *message)
{
    g_autofree char *text = g_utf8_make_valid(message, -1);

    switch (api) {
    case CORDON_API_ANTHROPIC:
        return json_pack("{s:s, s:{s:s, s:s}}", "type", "error", "error", "type",
                         "invalid_request_error", "message", text);
    case CORDON_API_OLLAMA:
        return json_pack("{s:s}", "error", text);
    case CORDON_API_GEMINI:
        return json_pack("{s:{s:i, s:s, s:s}}", "error", "code", 400, "message", text, "status",
                         "INVALID_ARGUMENT");
    default:
        return json_pack("{s:{s:s, s:s, s:n, s:n}}", "error", "message", text, "type",
                         "invalid_request_error", "param", "code");
    }
}

GBytes *cordon_model_error_body(CordonApi api, const char *message)
{
    g_autoptr(json_t) shape = error_shape(api, message);

    return cordon_body_write(shape);
}

GBytes *cordon_model_error_event(CordonApi api, const char *message)
{
    g_autoptr(json_t) shape = error_shape(api, message);
    const char *name = api == CORDON_API_ANTHROPIC ? "event: error\n" : "";

    if (api == CORDON_API_RESPONSES) {
        g_autoptr(json_t) plain = shape;
        shape = json_pack("{s:s, s:{s:s, s:O}}", "type", "response.failed", "response", "status",
                          "failed", "error", json_object_get(plain, "error"));
        name = "event: response.failed\n";
    }

    /* The leading line ends close an event that the server left half written. */
    g_autofree char *json = json_dumps(shape, JSON_COMPACT);
    char *event = api == CORDON_API_OLLAMA ? g_strdup_printf("%s\n", json)
                                           : g_strdup_printf("\n\n%sdata: %s\n\n", name, json);
    return g_bytes_new_take(event, strlen(event));
}

CordonModelVerdict *cordon_verdict_new(CordonApi api, guint status, GBytes *body)
{
    CordonModelVerdict *verdict = g_new0(CordonModelVerdict, 1);

    verdict->api = api;
    verdict->status = status;
    verdict->body = body;
    verdict->content_type = "application/json";
    return verdict;
}

CordonModelVerdict *cordon_verdict_refuse(CordonApi api, guint status, const char *format, ...)
{
    char reason[REASON_MAX];
    va_list arguments;

    va_start(arguments, format);
    g_vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);

    char *shown = cordon_text_escape(reason);
    g_autofree char *message = g_strconcat("cordon: ", shown, NULL);
    CordonModelVerdict *verdict =
        cordon_verdict_new(api, status, cordon_model_error_body(api, message));
    verdict->refusal = shown;
    return verdict;
}

void cordon_model_verdict_free(CordonModelVerdict *verdict)
{
    g_bytes_unref(verdict->body);
    g_free(verdict->refusal);
    g_free(verdict->target);
    g_free(verdict->model);
    g_free(verdict->dropped);
    g_free(verdict);
}
