/* Each input is a message from cordon-probe, which was asked about two models. */
#include "messages/probe.h"

#include "base/error.h"
#include "base/text.h"
#include "gateway/bridge/bridge.h"

#include <stdint.h>

static const char *const names[] = { "tiny", "large:8b", NULL };

static void check_error(const GError *error)
{
    g_autofree char *shown = cordon_text_escape(error->message);

    g_assert_cmpstr(shown, ==, error->message);
    g_assert_cmpuint(strlen(shown), <=, 4UL * CORDON_PROBE_TEXT_MAX);
    g_assert_true(error->code == CORDON_ERROR_FAILED || error->code == CORDON_ERROR_NOT_FOUND ||
                  error->code == CORDON_ERROR_PROTOCOL);
}

/* Nothing in it says where to connect, and its models are the user's. */
static void check_description(json_t *server)
{
    static const char *const keys[] = { "kind", "ollama_version", "models", NULL };
    const json_t *models = json_object_get(server, "models");
    const char *key;
    json_t *value;

    json_object_foreach (server, key, value)
        g_assert_true(g_strv_contains(keys, key));
    g_assert_cmpuint(json_array_size(models), ==, 2);
    for (gsize i = 0; names[i] != NULL; i++) {
        const json_t *model = json_array_get(models, i);

        g_assert_cmpstr(cordon_json_string(model, "name"), ==, names[i]);
        g_assert_cmpuint(strlen(cordon_json_string(model, "id")), <=, CORDON_PROBE_TEXT_MAX);
        g_assert_cmpint(cordon_json_int(model, "context"), >=, 0);
    }
}

static void check_bridge_answers(const json_t *server)
{
    static const CordonModelRequest requests[] = {
        { "GET", "/api/tags" },
        { "GET", "/api/version" },
        { "POST", "/api/show", .body = "{\"model\":\"tiny\"}", .size = 16 },
    };
    g_autoptr(CordonBridge) bridge = cordon_bridge_new(server, NULL);

    g_assert_nonnull(bridge);
    for (gsize i = 0; i < G_N_ELEMENTS(requests); i++) {
        g_autoptr(CordonModelVerdict) verdict = cordon_bridge_decide(bridge, &requests[i]);

        g_assert_cmpuint(verdict->status, ==, 200);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(json_t) message = json_loadb((const char *)data, size, JSON_REJECT_DUPLICATES, NULL);
    g_autoptr(GError) error = NULL;

    if (!json_is_object(message) || cordon_probe_asks_to_dial(message))
        return 0;

    g_autoptr(json_t) server = cordon_probe_answer_read(message, names, &error);
    g_assert_true((server == NULL) != (error == NULL));
    if (server == NULL) {
        check_error(error);
    } else {
        check_description(server);
        check_bridge_answers(server);
    }
    return 0;
}
