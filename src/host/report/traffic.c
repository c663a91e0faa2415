/* The report's account of the record: traffic by host and over time, secrets, tokens, events. */
#include "base/json.h"
#include "base/text.h"
#include "report/page.h"
#include "store/record.h"

#include <string.h>

#define HOSTS_MAX 100
#define SLOTS 200
#define ROWS_MAX 1000
#define OPEN_ROWS_MAX 60

enum {
    MARK_ALLOWED = 1,
    MARK_FAILED,
    MARK_REFUSED
};
static const char *const mark_names[] = { "", "allowed", "failed", "refused" };

typedef struct {
    const char *name;
    long long allowed, refused, sent, received;
    guint8 slots[SLOTS]; /* the gravest mark in each stretch of the run */
} Host;

static guint8 mark_of(const json_t *entry)
{
    if (cordon_page_is(entry, "verdict", "refused"))
        return MARK_REFUSED;
    return cordon_page_is(entry, "verdict", "failed") ? MARK_FAILED : MARK_ALLOWED;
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

static void tally(Host *host, const json_t *entry, gint64 start, gint64 span)
{
    gint64 slot = CLAMP((cordon_page_time(entry) - start) * SLOTS / span, 0, SLOTS - 1);
    guint8 mark = mark_of(entry);

    host->slots[slot] = MAX(host->slots[slot], mark);
    host->refused += mark == MARK_REFUSED && !cordon_page_is(entry, "event", "lookup");
    host->allowed += mark == MARK_ALLOWED && (cordon_page_is(entry, "event", "request") ||
                                              cordon_page_is(entry, "event", "relay"));
    host->sent += cordon_json_int(entry, "sent");
    host->received += cordon_json_int(entry, "received");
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
                        mark_names[host->slots[slot]], permille / 10, permille % 10);
    }
    cordon_html(
        page, "</div><td class=end>%lld<td class=\"end %s\">%lld<td class=end>%s<td class=end>%s\n",
        host->allowed, host->refused > 0 ? "refused" : "", host->refused, sent, received);
}

/* An apply days later is no part of the run. */
static gint64 find_span(json_t *record, gint64 start)
{
    for (gsize i = json_array_size(record); i-- > 0;) {
        const json_t *entry = json_array_get(record, i);

        if (cordon_json_string(entry, "host") != NULL || cordon_page_is(entry, "event", "end"))
            return MAX(cordon_page_time(entry) - start, 1);
    }
    return 1;
}

void cordon_page_traffic(GString *page, json_t *record)
{
    g_autoptr(GArray) hosts = g_array_new(FALSE, FALSE, sizeof(Host));
    gint64 start = cordon_page_time(json_array_get(record, 0)), span = find_span(record, start);
    g_autofree char *length = cordon_page_duration(span);
    const json_t *entry;
    gsize i;

    json_array_foreach (record, i, entry) {
        if (cordon_json_string(entry, "host") != NULL)
            tally(find_host(hosts, cordon_json_string(entry, "host")), entry, start, span);
    }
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
    for (i = 0; i < hosts->len; i++)
        add_host(page, &g_array_index(hosts, Host, i));
    cordon_html(page,
                "</table></div>\n<p class=\"soft legend\"><i class=allowed></i> allowed "
                "<i class=refused></i> refused <i class=failed></i> granted, but failed</p>\n");
}

static long long count_uses(json_t *record, const char *name, const char *host)
{
    long long uses = 0;
    const json_t *entry, *secret;
    gsize i, j;

    json_array_foreach (record, i, entry) {
        json_array_foreach (json_object_get(entry, "secrets"), j, secret)
            uses += g_strcmp0(json_string_value(secret), name) == 0 &&
                    cordon_page_is(entry, "host", host);
    }
    return uses;
}

void cordon_page_secrets(GString *page, json_t *record, const json_t *policy)
{
    const json_t *secrets = json_object_get(policy, "secret"), *secret;
    gsize i;

    cordon_html(page, "<h2 id=secrets>Secrets</h2>\n");
    if (json_array_size(secrets) == 0) {
        cordon_html(page, "<p class=soft>None were granted.</p>\n");
        return;
    }
    cordon_html(page, "<table>\n<tr><th>Name<th>Bound to<th class=end>Requests that used it\n");
    json_array_foreach (secrets, i, secret) {
        const char *name = cordon_json_string(secret, "name"),
                   *bound = cordon_json_string(secret, "host");
        g_autofree char *host = bound != NULL ? g_strndup(bound, strcspn(bound, ":")) : NULL;

        cordon_html(page, "<tr><td><code>%s</code><td><code>%s</code><td class=end>%lld\n", name,
                    bound, count_uses(record, name, host));
    }
    cordon_html(page, "</table>\n");
}

typedef struct {
    long long requests, input, output;
} Usage;

void cordon_page_tokens(GString *page, json_t *record)
{
    g_autoptr(GHashTable) models = cordon_change_path_table(g_free);
    const json_t *entry;
    gsize i;

    json_array_foreach (record, i, entry) {
        const char *model =
            cordon_json_string(entry, cordon_json_string(entry, "model") ? "model" : "host");

        if (model == NULL || json_object_get(entry, "input_tokens") == NULL)
            continue;
        if (!g_hash_table_contains(models, model))
            g_hash_table_insert(models, g_strdup(model), g_new0(Usage, 1));

        Usage *usage = g_hash_table_lookup(models, model);
        usage->requests++;
        usage->input += cordon_json_int(entry, "input_tokens");
        usage->output += cordon_json_int(entry, "output_tokens");
    }

    g_autoptr(GPtrArray) names = cordon_path_keys(models);
    cordon_html(page, "<h2 id=tokens>Tokens</h2>\n");
    if (names->len == 0) {
        cordon_html(page, "<p class=soft>No model was used.</p>\n");
        return;
    }
    cordon_html(page,
                "<table>\n<tr><th>Model<th class=end>Requests<th class=end>In<th class=end>Out\n");
    for (i = 0; i < MIN(names->len, ROWS_MAX); i++) {
        const Usage *usage = g_hash_table_lookup(models, names->pdata[i]);

        cordon_html(
            page, "<tr><td><code>%s</code><td class=end>%lld<td class=end>%lld<td class=end>%lld\n",
            (char *)names->pdata[i], usage->requests, usage->input, usage->output);
    }
    cordon_html(page, "</table>\n");
}

static void add_event(GString *page, json_t *entry, gint64 start)
{
    g_autofree char *when = cordon_page_duration(MAX(cordon_page_time(entry) - start, 0));
    g_autofree char *line = cordon_record_describe(entry);
    const char *details = line + strcspn(line, " ");

    cordon_html(page, "<tr class=%s><td class=end>%s<td>%s<td>%s\n", mark_names[mark_of(entry)],
                when, cordon_json_string(entry, "event"), details + strspn(details, " "));
}

/* Refusals, allowed traffic and cordon's own events each have their share of the rows. */
void cordon_page_events(GString *page, json_t *record)
{
    gint64 start = cordon_page_time(json_array_get(record, 0));
    guint rows[G_N_ELEMENTS(mark_names)] = { 0 };
    long long left_out = 0;
    json_t *entry;
    gsize i;

    cordon_html(page,
                "<details %s><summary>Timeline<span class=count>%lld events</span></summary>\n"
                "<table class=events>\n",
                json_array_size(record) <= OPEN_ROWS_MAX ? "open" : "",
                (long long)json_array_size(record));
    json_array_foreach (record, i, entry) {
        if (rows[cordon_json_string(entry, "host") != NULL ? mark_of(entry) : 0]++ < ROWS_MAX)
            add_event(page, entry, start);
        else
            left_out++;
    }
    if (left_out > 0)
        cordon_html(page, "<tr><td><td><td>%lld more are not shown. cordon log prints them all.\n",
                    left_out);
    cordon_html(page, "</table></details>\n");
}
