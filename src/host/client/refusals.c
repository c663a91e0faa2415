#include "client/refusals.h"

#include "base/file.h"
#include "base/json.h"
#include "base/notice.h"
#include "base/text.h"

/* The record has the rest. */
#define SHOWN_MAX 5

static void show_line(const char *label, const char *text)
{
    g_autofree char *shown = cordon_text_escape(text);
    g_autofree char *line = g_strdup_printf("  %-7s  %s\n", label, shown);
    int output = cordon_listener_output();

    if (output >= 0)
        cordon_write_all(output, line, strlen(line));
}

static void show_refusal(const json_t *refusal)
{
    g_autoptr(GString) line = g_string_new(cordon_json_string(refusal, "target"));
    const char *fix = cordon_json_string(refusal, "fix");

    if (cordon_json_int(refusal, "count") > 1)
        g_string_append_printf(line, " (%" G_GINT64_FORMAT " times)",
                               cordon_json_int(refusal, "count"));
    g_string_append_printf(line, ": %s", cordon_json_string(refusal, "reason"));
    show_line("refused", line->str);
    if (cordon_json_bool(refusal, "granted")) {
        show_line("", "granted since");
    } else if (fix) {
        g_string_printf(line, "next time pass --allow, or add --save to: %s", fix);
        show_line("", line->str);
    }
}

void cordon_refusals_show(const json_t *network)
{
    gint64 unshown = cordon_json_int(network, "refused");
    const json_t *item;
    gsize i;

    json_array_foreach (json_object_get(network, "refusals"), i, item) {
        if (i == SHOWN_MAX)
            break;
        show_refusal(item);
        unshown -= cordon_json_int(item, "count");
    }
    if (unshown > 0) {
        g_autofree char *more =
            g_strdup_printf("%" G_GINT64_FORMAT " more; `cordon log` lists them", unshown);

        show_line("refused", more);
    }
    json_array_foreach (json_object_get(network, "warnings"), i, item)
        show_line("warning", json_string_value(item));
}
