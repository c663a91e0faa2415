/*
 * An input is one line and a body. The line says who gets the body: "/path" the bridge,
 * "host/path" a provider's rules, and anything else the meter.
 */
#include "gateway/bridge/bridge.h"
#include "gateway/bridge/provider.h"

#include "base/json.h"

#include <stdint.h>
#include <string.h>

static void check_forwarded(const CordonBridge *bridge, const CordonModelVerdict *verdict)
{
    CordonModelRequest again = { .method = "POST", .target = verdict->target };

    again.body = g_bytes_get_data(verdict->body, &again.size);
    g_autoptr(json_t) body = json_loadb(again.body, again.size, JSON_ALLOW_NUL, NULL);
    g_assert_cmpstr(cordon_json_string(body, "model"), ==, "tiny");

    /* What the bridge wrote holds nothing that it would drop or refuse. */
    g_autoptr(CordonModelVerdict) second = cordon_bridge_decide(bridge, &again);
    g_assert_cmpuint(second->status, ==, 0);
    g_assert_null(second->dropped);
}

static CordonTokens count(const char *body, gsize size, gsize step)
{
    g_autoptr(CordonMeter) meter = cordon_meter_new(CORDON_API_OPENAI, size);

    for (gsize done = 0; done < size; done += step)
        cordon_meter_feed(meter, body + done, MIN(step, size - done));
    return cordon_meter_finish(meter, FALSE);
}

static void try_meter(const char *reply, gsize size)
{
    CordonTokens whole = count(reply, size, size), pieces = count(reply, size, 1 + size / 16);

    g_assert_true(whole.input == pieces.input && whole.output == pieces.output);
}

static void try_bridge(const CordonModelRequest *request)
{
    static CordonBridge *bridge;

    if (!bridge) {
        g_autoptr(json_t) server = json_pack("{s:s, s:[{s:s, s:s}]}", "kind", "ollama", "models",
                                             "name", "tiny", "id", "tiny");
        bridge = cordon_bridge_new(server, NULL);
    }

    g_autoptr(CordonModelVerdict) verdict = cordon_bridge_decide(bridge, request);
    if (verdict->status == 0)
        check_forwarded(bridge, verdict);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *end = size ? memchr(data, '\n', size) : NULL;

    if (!end)
        return 0;

    g_autofree char *line = g_strndup((const char *)data, (gsize)(end - data));
    g_autofree char *host = g_strndup(line, strcspn(line, "/"));
    CordonModelRequest request = {
        .method = end + 1 == data + size ? "GET" : "POST",
        .target = line + strlen(host),
        .body = (const char *)end + 1,
        .size = size - (gsize)(end + 1 - data),
    };
    CordonApi api = cordon_provider_api(host, request.target);

    request.content_encoding = request.size && request.body[0] == 0x1f ? "gzip" : NULL;
    if (!*host)
        try_bridge(&request);
    else if (api != CORDON_API_NONE)
        cordon_model_verdict_free(cordon_provider_decide(api, &request, FALSE));
    else
        try_meter(request.body, request.size);
    return 0;
}
