/*
 * The page has no script and no link that leaves it. Guest text is escaped by cordon_html(), and
 * should that ever fail, the page's own policy forbids running or fetching anything.
 */
#include "report/report.h"

#include "base/dirs.h"
#include "base/json.h"
#include "changes/manifest.h"
#include "report/changes.h"
#include "report/page.h"
#include "report/runs.h"
#include "report/traffic.h"
#include "review/commits.h"
#include "review/stored.h"
#include "store/record-read.h"

#define REPORT_VERSION 1

static const CordonRecordEntry *find_last(const GPtrArray *record, CordonRecordEvent event)
{
    for (guint i = record->len; i-- > 0;) {
        const CordonRecordEntry *entry = record->pdata[i];

        if (entry->event == event)
            return entry;
    }
    return NULL;
}

static gboolean add_head(GString *page, const CordonWorkspace *workspace, GError **error)
{
    g_autofree char *file = cordon_data_path("report.css");
    g_autofree char *style = NULL;

    if (!g_file_get_contents(file, &style, NULL, error))
        return FALSE;
    cordon_html(page,
                "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
                "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
                "style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'\">\n"
                "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
                "<title>%s: cordon report</title>\n<style>\n",
                workspace->name);
    g_string_append(page, style);
    cordon_html(page, "</style>\n<main>\n<p class=soft>cordon report</p>\n<h1>%s</h1>\n",
                workspace->name);
    return TRUE;
}

static void add_words(GString *page, const char *label, char *const *words, const char *none)
{
    guint count = words != NULL ? g_strv_length((char **)words) : 0;

    cordon_html(page, "<dt>%s<dd>%s", label, count == 0 ? none : "");
    for (guint i = 0; i < count; i++) {
        g_auto(GStrv) lines = g_strsplit(words[i], "\n", -1);

        cordon_html(page, "<code class=word>%s", lines[0]);
        for (guint n = 1; lines[0] != NULL && lines[n] != NULL; n++)
            cordon_html(page, "<br>%s", lines[n]);
        cordon_html(page, "</code> ");
    }
    cordon_html(page, "\n");
}

static void add_outcome(GString *page, const json_t *run)
{
    g_autofree char *duration = cordon_page_duration(
        (gint64)(json_number_value(json_object_get(run, "seconds")) * G_USEC_PER_SEC));

    cordon_html(page, "after %s: %s", duration, cordon_json_string(run, "ended"));
    if (json_is_integer(json_object_get(run, "status")))
        cordon_html(page, ", status %lld", (long long)cordon_json_int(run, "status"));
    if (cordon_json_string(run, "error") != NULL)
        cordon_html(page, ", %s", cordon_json_string(run, "error"));
}

static void add_start(GString *page, const json_t *run)
{
    const char *stored = cordon_json_string(run, "started");
    g_autoptr(GDateTime) utc = stored ? g_date_time_new_from_iso8601(stored, NULL) : NULL;
    g_autoptr(GDateTime) local = utc ? g_date_time_to_local(utc) : NULL;
    g_autofree char *when = local ? g_date_time_format(local, "%F %T %Z") : NULL;

    cordon_html(page, "<dt>Started<dd>%s\n", when);
}

/* The traffic is that of every run, so each is named. */
static void add_runs(GString *page, const CordonWorkspace *workspace, const json_t *runs)
{
    gboolean running = cordon_workspace_state(workspace) == CORDON_WORKSPACE_RUNNING;
    const json_t *run;
    gsize i;

    json_array_foreach (runs, i, run) {
        g_auto(GStrv) command = cordon_json_to_strv(json_object_get(run, "command"));

        if (!workspace->lasting)
            add_words(page, i == 0 ? "Command" : "Continued", command, "a shell");
        add_start(page, run);
        if (json_object_get(run, "seconds") == NULL || (running && workspace->lasting))
            continue;
        cordon_html(page, "<dt>Ended<dd>");
        add_outcome(page, run);
        cordon_html(page, "\n");
    }
}

static void add_facts(GString *page, const CordonWorkspace *workspace, const json_t *facts)
{
    const char *accel = cordon_json_string(facts, "accelerator");
    const char *engine = g_strcmp0(accel, "kvm") == 0   ? "KVM"
                         : g_strcmp0(accel, "hvf") == 0 ? "HVF"
                                                        : "emulation";
    g_auto(GStrv) granted = cordon_json_to_strv(json_object_get(facts, "granted"));
    g_auto(GStrv) ports = cordon_json_to_strv(json_object_get(facts, "host_ports"));

    cordon_html(page, "<dl>\n");
    add_runs(page, workspace, json_object_get(facts, "runs"));
    cordon_html(page, "<dt>Project<dd><code>%s</code>\n<dt>State<dd>%s, under %s\n",
                workspace->project, cordon_json_string(facts, "state"), engine);
    add_words(page, "Granted", granted, "no network rule");
    if (ports[0] != NULL)
        add_words(page, "Host ports", ports, "");
    cordon_html(page, "</dl>\n");
}

static void add_tile(GString *page, const char *anchor, const char *alarm, long long count,
                     const char *label)
{
    cordon_html(page, "<a href=\"#%s\" class=\"%s\"><b>%lld</b>%s</a>\n", anchor,
                count > 0 ? alarm : "", count, label);
}

static void add_tiles(GString *page, const CordonChanges *changes, const json_t *facts)
{
    CordonTotals totals =
        changes != NULL ? cordon_changes_totals(changes, FALSE) : (CordonTotals){ 0 };
    long long requests = cordon_json_int(facts, "requests");

    cordon_html(page, "<nav>\n");
    add_tile(page, "changes", "", totals.files - totals.renames,
             totals.files - totals.renames == 1 ? "file changed" : "files changed");
    add_tile(page, "changes", "", totals.commits, totals.commits == 1 ? "commit" : "commits");
    add_tile(page, "held", "held", totals.held, "held");
    add_tile(page, "traffic", "", requests, requests == 1 ? "request" : "requests");
    add_tile(page, "traffic", "refused", cordon_json_int(facts, "refused"), "refused");
    add_tile(page, "tokens", "", cordon_json_int(facts, "tokens"), "tokens");
    cordon_html(page, "</nav>\n");
}

/* Sets *@changes to the pending set, else the one last applied, else NULL. */
static gboolean load_changes(const CordonWorkspace *workspace, CordonChanges **changes,
                             GError **error)
{
    g_autofree char *folder = cordon_workspace_has_changes(workspace)
                                  ? cordon_changes_folder(workspace->name)
                                  : cordon_changes_applied_folder(workspace->name);

    return !g_file_test(folder, G_FILE_TEST_IS_DIR) ||
           (*changes = cordon_changes_load_folder(folder, error)) != NULL;
}

static json_t *gather_facts(const CordonWorkspace *workspace, const GPtrArray *record)
{
    g_autoptr(json_t) secrets = cordon_report_granted(workspace, record, "secret");
    json_t *facts = json_pack(
        "{si ss so ss ss? so so so}", "version", REPORT_VERSION, "name", workspace->name, "project",
        cordon_json_from_bytes(workspace->project), "state",
        cordon_workspace_state_name(cordon_workspace_state(workspace)), "accelerator",
        cordon_json_string(json_object_get(workspace->facts, "machine"), "accelerator"), "runs",
        cordon_report_runs(record), "granted", cordon_report_granted(workspace, record, "allow"),
        "host_ports", cordon_report_granted(workspace, record, "host-port"));

    json_object_update_new(facts, cordon_report_traffic(record, secrets));
    return facts;
}

json_t *cordon_report_json(const CordonWorkspace *workspace, GError **error)
{
    g_autoptr(GPtrArray) record = cordon_record_load(workspace->dir, error);
    g_autoptr(CordonChanges) changes = NULL;

    if (record == NULL || !load_changes(workspace, &changes, error))
        return NULL;
    json_t *facts = gather_facts(workspace, record);

    json_object_set_new(facts, "changes", changes ? cordon_review_describe(changes) : json_null());
    json_object_set_new(
        facts, "discarded",
        json_boolean(changes == NULL && find_last(record, CORDON_RECORD_DISCARD) != NULL));
    return facts;
}

GString *cordon_report(const CordonWorkspace *workspace, GError **error)
{
    g_autoptr(GPtrArray) record = cordon_record_load(workspace->dir, error);
    g_autoptr(CordonChanges) changes = NULL;
    g_autoptr(GString) page = g_string_new(NULL);

    if (record == NULL || !load_changes(workspace, &changes, error) ||
        !add_head(page, workspace, error))
        return NULL;
    g_autoptr(json_t) facts = gather_facts(workspace, record);

    add_facts(page, workspace, facts);
    add_tiles(page, changes, facts);
    if (changes != NULL)
        cordon_page_held(page, changes);
    cordon_page_traffic(page, record);
    cordon_page_events(page, record);
    cordon_page_secrets(page, record, json_object_get(facts, "secrets"));
    cordon_page_tokens(page, record);

    cordon_html(page, "<h2 id=changes>Changes</h2>\n");
    if (changes == NULL)
        cordon_html(page, "<p class=soft>%s</p>\n",
                    find_last(record, CORDON_RECORD_DISCARD) != NULL ? "They were discarded."
                                                                     : "None.");
    else if (!cordon_page_changes(page, changes, error))
        return NULL;
    cordon_html(page, "</main>\n");
    return g_steal_pointer(&page);
}
