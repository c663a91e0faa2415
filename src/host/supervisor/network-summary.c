#include "supervisor/network-summary.h"

#include "base/json.h"
#include "base/process.h"
#include <string.h>

/* The latest, which a user may still want to grant. The record has the rest. */
#define KEPT_MAX 20

json_t *cordon_summary_new(void)
{
    return json_pack("{si si si si si s[] s[]}", "requests", 0, "uploaded", 0, "downloaded", 0,
                     "tokens", 0, "refused", 0, "refusals", "warnings");
}

static void count_one(json_t *object, const char *key)
{
    json_object_set_new(object, key, json_integer(cordon_json_int(object, key) + 1));
}

/* The whole summary must fit in one message. */
#define TEXT_MAX 400

static json_t *shorten(const char *text)
{
    g_autofree char *start = g_utf8_make_valid(text, (gssize)strnlen(text, TEXT_MAX));

    return json_string(start);
}

/* Half a rule would grant something else. */
static const char *if_short(const char *text)
{
    return text != NULL && strlen(text) <= TEXT_MAX ? text : NULL;
}

static json_t *describe_target(const CordonRecordEntry *entry)
{
    g_autofree char *target = entry->method && entry->path
                                  ? g_strconcat(entry->method, " ", entry->host, entry->path, NULL)
                                  : g_strdup_printf("%s:%d", entry->host, entry->port);

    return shorten(target);
}

static gboolean add_refusal(json_t *refusals, const CordonRecordEntry *entry)
{
    g_autoptr(json_t) target = describe_target(entry);
    g_autoptr(json_t) reason = shorten(entry->reason);
    const char *fix = if_short(entry->fix);
    json_t *known;
    gsize i;

    json_array_foreach (refusals, i, known) {
        if (json_equal(json_object_get(known, "target"), target) &&
            json_equal(json_object_get(known, "reason"), reason)) {
            count_one(known, "count");
            return FALSE;
        }
    }
    if (json_array_size(refusals) == KEPT_MAX)
        json_array_remove(refusals, 0);
    json_array_append_new(refusals, json_pack("{sO sO si ss* ss*}", "target", target, "reason",
                                              reason, "count", 1, "rule",
                                              fix != NULL ? entry->rule : NULL, "fix", fix));
    return TRUE;
}

gboolean cordon_summary_add_entry(json_t *summary, const CordonRecordEntry *entry)
{
    json_t *warnings = json_object_get(summary, "warnings");

    if (entry->warning && json_array_size(warnings) == 0)
        json_array_append_new(warnings, json_string(entry->warning));
    if (entry->verdict != CORDON_RECORD_REFUSED || !entry->reason ||
        entry->event == CORDON_RECORD_LOOKUP)
        return FALSE;
    count_one(summary, "refused");
    return add_refusal(json_object_get(summary, "refusals"), entry);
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
