#include "report/traffic.h"

#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/changes.h"
#include "report/page.h"
#include "store/record-text.h"

#include <string.h>

#define HOSTS_MAX 100
#define SLOTS 200
#define ROWS_MAX 1000
#define OPEN_ROWS_MAX 60

typedef struct {
    const char *name;
    long long allowed, refused, sent, received;
    guint8 slots[SLOTS]; /* the gravest mark in each stretch of the run */
} Host;

/* What was not judged went through. */
static CordonRecordVerdict mark_of(const CordonRecordEntry *entry)
{
    return MAX(entry->verdict, CORDON_RECORD_ALLOWED);
}

static gint64 find_start(const GPtrArray *record)
{
    return record->len > 0 ? ((const CordonRecordEntry *)record->pdata[0])->time : 0;
}

/* Returns: the one entry for @name, or for all further hosts once there are too many. */
static Host *find_host(GArray *hosts, const char *name)
{
    for (guint i = 0; i < hosts->len; i++) {
        if (i == HOSTS_MAX || strcmp(g_array_index(hosts, Host, i).name, name) == 0)
            return &g_array_index(hosts, Host, i);
    }

    Host host = { .name = hosts->len < HOSTS_MAX ? name : "all other hosts" };
    g_array_append_val(hosts, host);
    return &g_array_index(hosts, Host, hosts->len - 1);
}

static void tally(Host *host, const CordonRecordEntry *entry, gint64 start, gint64 span)
{
    gint64 slot = CLAMP((entry->time - start) * SLOTS / span, 0, SLOTS - 1);
    CordonRecordVerdict mark = mark_of(entry);

    host->slots[slot] = MAX(host->slots[slot], mark);
    host->refused += mark == CORDON_RECORD_REFUSED && entry->event != CORDON_RECORD_LOOKUP;
    host->allowed += mark == CORDON_RECORD_ALLOWED &&
                     (entry->event == CORDON_RECORD_REQUEST || entry->event == CORDON_RECORD_RELAY);
    host->sent = cordon_record_sum(host->sent, entry->sent);
    host->received = cordon_record_sum(host->received, entry->received);
}

static void add_host(GString *page, const Host *host)
{
    g_autofree char *sent = cordon_text_size((guint64)host->sent);
    g_autofree char *received = cordon_text_size((guint64)host->received);

    cordon_html(page, "<tr><td><code>%s</code><td class=track><div>", host->name);
    for (long long slot = 0; slot < SLOTS; slot++) {
        long long permille = slot * 1000 / SLOTS;

        if (host->slots[slot] != 0)
            cordon_html(page, "<i class=%s style=\"left:%lld.%lld%%\"></i>",
                        cordon_record_verdict_name(host->slots[slot]), permille / 10,
                        permille % 10);
    }
    cordon_html(
        page, "</div><td class=end>%lld<td class=\"end %s\">%lld<td class=end>%s<td class=end>%s\n",
        host->allowed, host->refused > 0 ? "refused" : "", host->refused, sent, received);
}

/* An apply days later is no part of the run. */
static gint64 find_span(const GPtrArray *record, gint64 start)
{
    for (guint i = record->len; i-- > 0;) {
        const CordonRecordEntry *entry = record->pdata[i];

        if (entry->host != NULL || entry->event == CORDON_RECORD_END)
            return MAX(entry->time - start, 1);
    }
    return 1;
}

static GArray *list_hosts(const GPtrArray *record)
{
    GArray *hosts = g_array_new(FALSE, FALSE, sizeof(Host));
    gint64 start = find_start(record), span = find_span(record, start);

    for (guint i = 0; i < record->len; i++) {
        const CordonRecordEntry *entry = record->pdata[i];

        if (entry->host != NULL)
            tally(find_host(hosts, entry->host), entry, start, span);
    }
    return hosts;
}

void cordon_page_traffic(GString *page, const GPtrArray *record)
{
    g_autoptr(GArray) hosts = list_hosts(record);
    g_autofree char *length = cordon_page_duration(find_span(record, find_start(record)));

    cordon_html(page, "<h2 id=traffic>Traffic</h2>\n");
    if (hosts->len == 0) {
        cordon_html(page, "<p class=soft>The guest tried to reach no host.</p>\n");
        return;
    }
    cordon_html(
        page,
        "<div class=wide><table>\n<tr><th>Host<th class=track>0<span class=count>%s</span>"
        "<th class=end>Allowed<th class=end>Refused<th class=end>Sent<th class=end>Received\n",
        length);
    for (guint i = 0; i < hosts->len; i++)
        add_host(page, &g_array_index(hosts, Host, i));
    cordon_html(page,
                "</table></div>\n<p class=\"soft legend\"><i class=allowed></i> allowed "
                "<i class=refused></i> refused <i class=failed></i> granted, but failed</p>\n");
}

static long long count_uses(const GPtrArray *record, const json_t *secret)
{
    const char *name = cordon_json_string(secret, "name"),
               *bound = cordon_json_string(secret, "host");
    g_autofree char *host = bound != NULL ? g_strndup(bound, strcspn(bound, ":")) : NULL;
    long long uses = 0;

    for (guint i = 0; name != NULL && i < record->len; i++) {
        const CordonRecordEntry *entry = record->pdata[i];

        uses += g_strv_contains((const char *const *)entry->secrets, name) &&
                g_strcmp0(entry->host, host) == 0;
    }
    return uses;
}

void cordon_page_secrets(GString *page, const GPtrArray *record, const json_t *secrets)
{
    const json_t *secret;
    gsize i;

    cordon_html(page, "<h2 id=secrets>Secrets</h2>\n");
    if (json_array_size(secrets) == 0) {
        cordon_html(page, "<p class=soft>None were granted.</p>\n");
        return;
    }
    cordon_html(page, "<table>\n<tr><th>Name<th>Bound to<th class=end>Requests that used it\n");
    json_array_foreach (secrets, i, secret)
        cordon_html(page, "<tr><td><code>%s</code><td><code>%s</code><td class=end>%lld\n",
                    cordon_json_string(secret, "name"), cordon_json_string(secret, "host"),
                    count_uses(record, secret));
    cordon_html(page, "</table>\n");
}

typedef struct {
    long long requests, input, output;
} Usage;

/* Returns: model -> Usage. */
static GHashTable *list_models(const GPtrArray *record)
{
    GHashTable *models = cordon_change_path_table(g_free);

    for (guint i = 0; i < record->len; i++) {
        const CordonRecordEntry *entry = record->pdata[i];
        const char *model = entry->model != NULL ? entry->model : entry->host;

        if (!entry->has_tokens)
            continue;
        if (!g_hash_table_contains(models, model))
            g_hash_table_insert(models, g_strdup(model), g_new0(Usage, 1));

        Usage *usage = g_hash_table_lookup(models, model);
        usage->requests++;
        usage->input = cordon_record_sum(usage->input, entry->input_tokens);
        usage->output = cordon_record_sum(usage->output, entry->output_tokens);
    }
    return models;
}

void cordon_page_tokens(GString *page, const GPtrArray *record)
{
    g_autoptr(GHashTable) models = list_models(record);
    g_autoptr(GPtrArray) names = cordon_path_keys(models);

    cordon_html(page, "<h2 id=tokens>Tokens</h2>\n");
    if (names->len == 0) {
        cordon_html(page, "<p class=soft>No model was used.</p>\n");
        return;
    }
    cordon_html(page,
                "<table>\n<tr><th>Model<th class=end>Requests<th class=end>In<th class=end>Out\n");
    for (guint i = 0; i < MIN(names->len, ROWS_MAX); i++) {
        const Usage *usage = g_hash_table_lookup(models, names->pdata[i]);

        cordon_html(
            page, "<tr><td><code>%s</code><td class=end>%lld<td class=end>%lld<td class=end>%lld\n",
            (char *)names->pdata[i], usage->requests, usage->input, usage->output);
    }
    cordon_html(page, "</table>\n");
}

static void add_event(GString *page, const CordonRecordEntry *entry, gint64 start)
{
    g_autofree char *when = cordon_page_duration(MAX(entry->time - start, 0));
    g_autofree char *details = cordon_record_describe(entry);

    cordon_html(page, "<tr class=%s><td class=end>%s<td>%s<td>%s\n",
                cordon_record_verdict_name(mark_of(entry)), when, entry->name, details);
}

/* Refusals, allowed traffic and cordon's own events each have their share of the rows. */
void cordon_page_events(GString *page, const GPtrArray *record)
{
    gint64 start = find_start(record);
    guint rows[CORDON_RECORD_REFUSED + 1] = { 0 };
    long long left_out = 0;

    cordon_html(page,
                "<details %s><summary>Timeline<span class=count>%lld events</span></summary>\n"
                "<table class=events>\n",
                record->len <= OPEN_ROWS_MAX ? "open" : "", (long long)record->len);
    for (guint i = 0; i < record->len; i++) {
        const CordonRecordEntry *entry = record->pdata[i];

        if (rows[entry->host != NULL ? mark_of(entry) : CORDON_RECORD_UNJUDGED]++ < ROWS_MAX)
            add_event(page, entry, start);
        else
            left_out++;
    }
    if (left_out > 0)
        cordon_html(page, "<tr><td><td><td>%lld more are not shown. cordon log prints them all.\n",
                    left_out);
    cordon_html(page, "</table></details>\n");
}

static void add_to(json_t *totals, const char *key, gint64 count)
{
    json_object_set_new(totals, key,
                        json_integer(cordon_record_sum(cordon_json_int(totals, key), count)));
}

static void describe_hosts(json_t *traffic, const GPtrArray *record)
{
    g_autoptr(GArray) hosts = list_hosts(record);

    for (guint i = 0; i < hosts->len; i++) {
        const Host *host = &g_array_index(hosts, Host, i);

        json_array_append_new(json_object_get(traffic, "hosts"),
                              json_pack("{ss sI sI sI sI}", "host", host->name, "requests",
                                        host->allowed, "refused", host->refused, "sent", host->sent,
                                        "received", host->received));
        add_to(traffic, "requests", host->allowed);
        add_to(traffic, "refused", host->refused);
    }
}

static void describe_models(json_t *traffic, const GPtrArray *record)
{
    g_autoptr(GHashTable) models = list_models(record);
    g_autoptr(GPtrArray) names = cordon_path_keys(models);

    for (guint i = 0; i < names->len; i++) {
        const Usage *usage = g_hash_table_lookup(models, names->pdata[i]);

        json_array_append_new(json_object_get(traffic, "models"),
                              json_pack("{ss sI sI sI}", "model", (char *)names->pdata[i],
                                        "requests", usage->requests, "input_tokens", usage->input,
                                        "output_tokens", usage->output));
        add_to(traffic, "tokens", usage->input + usage->output);
    }
}

json_t *cordon_report_traffic(const GPtrArray *record, const json_t *secrets)
{
    json_t *traffic = json_pack("{si si si s[] s[] s[]}", "requests", 0, "refused", 0, "tokens", 0,
                                "hosts", "secrets", "models");
    const json_t *secret;
    gsize i;

    describe_hosts(traffic, record);
    describe_models(traffic, record);
    json_array_foreach (secrets, i, secret)
        json_array_append_new(json_object_get(traffic, "secrets"),
                              json_pack("{ss? ss? sI}", "name", cordon_json_string(secret, "name"),
                                        "host", cordon_json_string(secret, "host"), "requests",
                                        count_uses(record, secret)));
    return traffic;
}
