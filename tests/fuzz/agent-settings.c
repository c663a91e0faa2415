/* A project's own settings for an agent: parsed, searched for credentials, and written again. */
#include "agent/formats.h"
#include "agent/telltale.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) bytes = g_bytes_new(data, size);
    g_autoptr(json_t) settings = cordon_format_parse("settings.json", bytes, NULL);
    g_autofree char *text = size > 0 ? g_strndup((const char *)data, size) : g_strdup("");

    g_assert_true(!cordon_telltale_in_text(text) || cordon_telltale_in_value(text));
    if (settings == NULL)
        return 0;

    g_autoptr(GBytes) written = cordon_format_write("settings.json", settings);
    g_autoptr(json_t) again = cordon_format_parse("settings.json", written, NULL);
    g_assert_true(json_equal(settings, again));
    return 0;
}
