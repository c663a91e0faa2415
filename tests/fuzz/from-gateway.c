/* Each input is a message, and is tried as if it came from each of the gateway's sockets. */
#include "messages/from-gateway.h"

#include "base/json.h"
#include "base/process.h"
#include "base/text.h"

#include <stdint.h>

#define ESCAPED_MAX (4 * 8192)

static void assert_safe(const char *text)
{
    g_autofree char *escaped = cordon_text_escape(text);

    g_assert_cmpstr(text, ==, escaped);
    g_assert_cmpuint(strlen(text), <=, ESCAPED_MAX);
}

static void assert_plain(json_t *value, int depth)
{
    const char *name;
    json_t *member;
    gsize i;

    g_assert_cmpint(depth, <=, 3);
    g_assert_false(json_is_real(value) || json_is_null(value));
    g_assert_cmpint(json_integer_value(value), >=, 0);
    if (json_is_string(value))
        assert_safe(json_string_value(value));
    json_array_foreach (value, i, member)
        assert_plain(member, depth + 1);
    json_object_foreach (value, name, member) {
        assert_safe(name);
        /* The one text of several lines. It goes to the guest alone. */
        if (depth > 0 || !g_str_equal(name, "certificate"))
            assert_plain(member, depth + 1);
    }
}

static void assert_entry(CordonGatewaySource source, const char *event, const json_t *fields)
{
    g_assert_cmpint(source, !=, CORDON_FROM_START);
    g_assert_true(g_strv_contains(source == CORDON_FROM_LINE
                                      ? CORDON_STRV("connection", "begin")
                                      : CORDON_STRV("connection", "request", "relay"),
                                  event));
    /* These are the supervisor's to say. */
    for (const char *const *own = CORDON_STRV("version", "time", "event", "fix", "tcp"); *own;
         own++)
        g_assert_null(json_object_get(fields, *own));
    g_assert_nonnull(cordon_json_string(fields, "host"));
    g_assert_cmpint(cordon_json_int(fields, "port"), >, 0);
    g_assert_cmpint(cordon_json_int(fields, "port"), <=, G_MAXUINT16);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(json_t) message = json_loadb((const char *)data, size, JSON_REJECT_DUPLICATES, NULL);

    for (CordonGatewaySource source = CORDON_FROM_START; source <= CORDON_FROM_LINE; source++) {
        g_autoptr(json_t) checked = cordon_gateway_check(source, message);
        const char *event = cordon_json_string(checked, "event");

        if (!checked)
            continue;
        g_assert_cmpstr(cordon_json_string(checked, "op"), ==, cordon_json_string(message, "op"));
        g_assert_cmpuint(json_object_size(checked), ==, json_object_size(message));
        assert_plain(checked, 0);
        if (event)
            assert_entry(source, event, json_object_get(checked, "fields"));
    }
    return 0;
}
