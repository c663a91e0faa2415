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
#include "report/traffic.h"
#include "review/stored.h"
#include "store/record-read.h"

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

static void add_ending(GString *page, const CordonWorkspace *workspace, const GPtrArray *record)
{
    const CordonRecordEntry *end = find_last(record, CORDON_RECORD_END);
    CordonWorkspaceState state = cordon_workspace_state(workspace);

    cordon_html(page, "<dt>State<dd>%s", cordon_workspace_state_name(state));
    if (end != NULL && state != CORDON_WORKSPACE_RUNNING) {
        g_autofree char *duration = cordon_page_duration(MAX(end->time - workspace->created, 0));

        cordon_html(page, " after %s: %s", duration, end->reason);
        if (end->has_status)
            cordon_html(page, ", status %lld", (long long)end->status);
        if (end->error != NULL)
            cordon_html(page, ", %s", end->error);
    }
    cordon_html(page, "\n");
}

static void add_facts(GString *page, const CordonWorkspace *workspace, const GPtrArray *record)
{
    const json_t *policy = json_object_get(workspace->facts, "policy");
    const char *accelerator =
        cordon_json_string(json_object_get(workspace->facts, "machine"), "accelerator");
    const CordonRecordEntry *start = find_last(record, CORDON_RECORD_START);
    g_auto(GStrv) granted = cordon_json_to_strv(json_object_get(policy, "allow"));
    g_auto(GStrv) ports = cordon_json_to_strv(json_object_get(policy, "host-port"));
    g_autoptr(GDateTime) created =
        g_date_time_new_from_unix_local(workspace->created / G_USEC_PER_SEC);
    g_autofree char *when = created != NULL ? g_date_time_format(created, "%F %T %Z") : NULL;

    cordon_html(page, "<dl>\n");
    if (!workspace->lasting)
        add_words(page, "Command", start != NULL ? start->command : NULL, "a shell");
    cordon_html(page, "<dt>Project<dd><code>%s</code>\n<dt>Started<dd>%s, under %s\n",
                workspace->project, when, g_strcmp0(accelerator, "kvm") == 0 ? "KVM" : "emulation");
    add_ending(page, workspace, record);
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

static void add_tiles(GString *page, const CordonChanges *changes, const GPtrArray *record)
{
    CordonTotals totals =
        changes != NULL ? cordon_changes_totals(changes, FALSE) : (CordonTotals){ 0 };
    long long requests = 0, refused = 0, tokens = 0;

    for (guint i = 0; i < record->len; i++) {
        const CordonRecordEntry *entry = record->pdata[i];

        requests +=
            entry->event == CORDON_RECORD_REQUEST && entry->verdict == CORDON_RECORD_ALLOWED;
        refused += entry->verdict == CORDON_RECORD_REFUSED && entry->event != CORDON_RECORD_LOOKUP;
        tokens = cordon_record_sum(tokens, entry->input_tokens + entry->output_tokens);
    }
    cordon_html(page, "<nav>\n");
    add_tile(page, "changes", "", totals.files - totals.renames,
             totals.files - totals.renames == 1 ? "file changed" : "files changed");
    add_tile(page, "changes", "", totals.commits, totals.commits == 1 ? "commit" : "commits");
    add_tile(page, "held", "held", totals.held, "held");
    add_tile(page, "traffic", "", requests, requests == 1 ? "request" : "requests");
    add_tile(page, "traffic", "refused", refused, "refused");
    add_tile(page, "tokens", "", tokens, "tokens");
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

GString *cordon_report(const CordonWorkspace *workspace, GError **error)
{
    g_autoptr(GPtrArray) record = cordon_record_load(workspace->dir, error);
    g_autoptr(CordonChanges) changes = NULL;
    g_autoptr(GString) page = g_string_new(NULL);

    if (record == NULL || !load_changes(workspace, &changes, error) ||
        !add_head(page, workspace, error))
        return NULL;
    add_facts(page, workspace, record);
    add_tiles(page, changes, record);
    if (changes != NULL)
        cordon_page_held(page, changes);
    cordon_page_traffic(page, record);
    cordon_page_events(page, record);
    cordon_page_secrets(page, record, json_object_get(workspace->facts, "policy"));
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
