#include "report/runs.h"

#include "base/json.h"
#include "policy/policy.h"
#include "store/record-entry.h"

static json_t *describe_end(const CordonRecordEntry *start, const CordonRecordEntry *end)
{
    return json_pack("{sf ss? so ss*}", "seconds",
                     (double)MAX(end->time - start->time, 0) / G_USEC_PER_SEC, "ended", end->reason,
                     "status", end->has_status ? json_integer(end->status) : json_null(), "error",
                     end->error);
}

json_t *cordon_report_runs(const GPtrArray *record)
{
    const CordonRecordEntry *start = NULL;
    json_t *runs = json_array();

    for (guint i = 0; i < record->len; i++) {
        const CordonRecordEntry *entry = record->pdata[i];

        if (entry->event == CORDON_RECORD_START) {
            start = entry;
            json_array_append_new(
                runs, json_pack("{so ss}", "command",
                                cordon_json_from_strv((const char *const *)entry->command),
                                "started", cordon_json_string(entry->stored, "time")));
        } else if (entry->event == CORDON_RECORD_END && start != NULL) {
            json_object_update_new(json_array_get(runs, json_array_size(runs) - 1),
                                   describe_end(start, entry));
        }
    }
    return runs;
}

static void add_new(json_t *all, const json_t *list)
{
    for (gsize i = 0; i < json_array_size(list); i++) {
        gsize known = 0;

        while (known < json_array_size(all) &&
               !json_equal(json_array_get(all, known), json_array_get(list, i)))
            known++;
        if (known == json_array_size(all))
            json_array_append(all, json_array_get(list, i));
    }
}

json_t *cordon_report_granted(const CordonWorkspace *workspace, const GPtrArray *record,
                              const char *key)
{
    g_autoptr(CordonPolicy) policy = cordon_policy_from_facts(workspace->facts, NULL);
    g_autoptr(json_t) latest = policy != NULL ? cordon_policy_describe(policy) : NULL;
    json_t *all = json_array();

    for (guint i = 0; i < record->len; i++) {
        const CordonRecordEntry *entry = record->pdata[i];

        if (entry->event == CORDON_RECORD_START)
            add_new(all, json_object_get(json_object_get(entry->stored, "policy"), key));
    }
    add_new(all, json_object_get(latest, key));
    return all;
}
