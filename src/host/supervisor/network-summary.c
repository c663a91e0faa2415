#include "supervisor/network-summary.h"

#include "base/json.h"
#include "base/process.h"
#include "base/text.h"
#include "supervisor/network.h"

#include <stdio.h>

/* The record has the rest. */
#define KEPT_MAX 20
#define SHOWN_MAX 5

json_t *cordon_summary_new(void)
{
    return json_pack("{si si si si si s[] s[]}", "requests", 0, "uploaded", 0, "downloaded", 0,
                     "tokens", 0, "refused", 0, "refusals", "warnings");
}

static void count_one(json_t *object, const char *key)
{
    json_object_set_new(object, key, json_integer(cordon_json_int(object, key) + 1));
}

static json_t *describe_target(const json_t *entry)
{
    const char *host = cordon_json_string(entry, "host");
    const char *method = cordon_json_string(entry, "method");
    const char *path = cordon_json_string(entry, "path");

    if (method && path)
        return json_sprintf("%s %s%s", method, host, path);
    return json_sprintf("%s:%d", host, (int)cordon_json_int(entry, "port"));
}

static void add_refusal(json_t *refusals, const json_t *entry)
{
    g_autoptr(json_t) target = describe_target(entry);
    json_t *reason = json_object_get(entry, "reason"), *known;
    gsize i;

    json_array_foreach (refusals, i, known) {
        if (json_equal(json_object_get(known, "target"), target) &&
            json_equal(json_object_get(known, "reason"), reason)) {
            count_one(known, "count");
            return;
        }
    }
    if (json_array_size(refusals) < KEPT_MAX)
        json_array_append_new(refusals,
                              json_pack("{sO sO si sO* sO*}", "target", target, "reason", reason,
                                        "count", 1, "rule", json_object_get(entry, "rule"), "fix",
                                        json_object_get(entry, "fix")));
}

void cordon_summary_add_entry(json_t *summary, const json_t *entry)
{
    json_t *warnings = json_object_get(summary, "warnings");

    if (cordon_json_string(entry, "warning") && json_array_size(warnings) == 0)
        json_array_append(warnings, json_object_get(entry, "warning"));
    if (g_strcmp0(cordon_json_string(entry, "verdict"), "refused") == 0 &&
        cordon_json_string(entry, "host") && cordon_json_string(entry, "reason")) {
        count_one(summary, "refused");
        add_refusal(json_object_get(summary, "refusals"), entry);
    }
}

void cordon_summary_count_request(json_t *summary)
{
    count_one(summary, "requests");
}

void cordon_summary_set_totals(json_t *summary, const json_t *totals)
{
    for (const char *const *key = CORDON_STRV("requests", "uploaded", "downloaded", "tokens"); *key;
         key++)
        json_object_set_new(summary, *key, json_integer(cordon_json_int(totals, *key)));
}

static void print_line(const char *label, const char *text)
{
    g_autofree char *shown = cordon_text_escape(text);

    fprintf(stderr, "  %-7s  %s\n", label, shown);
}

static void say_refusal(const json_t *refusal)
{
    g_autoptr(GString) line = g_string_new(cordon_json_string(refusal, "target"));
    const char *fix = cordon_json_string(refusal, "fix");

    if (cordon_json_int(refusal, "count") > 1)
        g_string_append_printf(line, " (%" G_GINT64_FORMAT " times)",
                               cordon_json_int(refusal, "count"));
    g_string_append_printf(line, ": %s", cordon_json_string(refusal, "reason"));
    print_line("refused", line->str);
    if (fix) {
        g_string_printf(line, "grant it with --allow, or during a run: %s", fix);
        print_line("", line->str);
    }
}

void cordon_network_say_refusals(json_t *summary)
{
    gint64 unshown = cordon_json_int(summary, "refused");
    const json_t *item;
    gsize i;

    json_array_foreach (json_object_get(summary, "refusals"), i, item) {
        if (i == SHOWN_MAX)
            break;
        say_refusal(item);
        unshown -= cordon_json_int(item, "count");
    }
    if (unshown > 0)
        fprintf(stderr, "  refused  %" G_GINT64_FORMAT " more; `cordon log` lists them\n", unshown);
    json_array_foreach (json_object_get(summary, "warnings"), i, item)
        print_line("warning", json_string_value(item));
}
