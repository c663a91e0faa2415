#include "cli/batch-show.h"

#include "base/text.h"
#include "batch/results.h"
#include "print/print.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"

enum {
    BAR_WIDTH = 24,
    ROWS_LIMIT = 100
};

static char *format_time(gint64 seconds)
{
    int s = (int)MIN(seconds, G_MAXINT);

    if (s < 60)
        return g_strdup_printf("%ds", s);
    return s < 3600 ? g_strdup_printf("%dm%02ds", s / 60, s % 60)
                    : g_strdup_printf("%dh%02dm", s / 3600, s / 60 % 60);
}

static char *describe_end(const char *what, const json_t *outcome)
{
    const json_t *status = json_object_get(outcome, "status");
    const char *end = cordon_json_string(outcome, "ended");

    if (json_is_integer(status))
        return g_strdup_printf("%sexit %d", what, (int)json_integer_value(status));
    return g_strconcat(what, end, NULL);
}

/* Returns: a few words on @result, which is NULL for a task that has none. */
static char *describe(const json_t *result)
{
    const json_t *check = json_object_get(result, "check");

    if (result == NULL)
        return g_strdup("unfinished");
    if (cordon_json_bool(result, "passed"))
        return g_strdup("passed");
    if (cordon_json_string(result, "error") != NULL)
        return g_strdup(cordon_json_bool(result, "finished") ? "incomplete" : "error");
    if (json_is_object(check) && cordon_json_int(result, "exit_status") == 0)
        return describe_end("check: ", check);
    return describe_end("", result);
}

static void clear_bar(const CordonBatchMeter *meter)
{
    if (meter->has_bar)
        fputs(CLEAR_LINE, stderr);
}

static void hear(CordonNoticeKind kind, const char *text, gpointer data)
{
    const CordonBatchMeter *meter = data;

    clear_bar(meter);
    meter->outer->hear(kind, text, meter->outer->data);
}

void cordon_batch_meter_begin(CordonBatchMeter *meter, const CordonBatch *batch)
{
    *meter = (CordonBatchMeter){
        .batch = batch,
        .listener = { .hear = hear, .data = meter, .output = -1 },
        .outer = cordon_listener(),
        .has_bar = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0,
        .began = g_get_monotonic_time(),
    };
    cordon_listen(&meter->listener);
}

void cordon_batch_meter_draw(const CordonBatchMeter *meter)
{
    if (!meter->has_bar)
        return;

    guint total = meter->batch->n_due;
    gint64 spent = (g_get_monotonic_time() - meter->began) / G_USEC_PER_SEC;
    g_autofree char *since = format_time(spent);
    g_autofree char *left = format_time(spent * (total - meter->ended) / MAX(meter->ended, 1));
    g_autoptr(GString) line = g_string_new("[");
    struct winsize size = { 0 };

    for (guint64 i = 0; i < BAR_WIDTH; i++)
        g_string_append_c(line, (i + 1) * total <= (guint64)meter->ended * BAR_WIDTH ? '#' : '.');
    g_string_append_printf(line, "] %u/%u, %u failed, %s", meter->ended, total, meter->failed,
                           since);
    if (meter->ended > 0)
        g_string_append_printf(line, ", about %s left", left);
    /* A line that wraps cannot be drawn over. */
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
        g_string_truncate(line, size.ws_col - 1U);
    fprintf(stderr, CLEAR_LINE "%s", line->str);
}

void cordon_batch_meter_count(CordonBatchMeter *meter, const char *name)
{
    g_autoptr(json_t) result = cordon_results_load(meter->batch->results, name, NULL);
    g_autofree char *outcome = describe(result);
    g_autofree char *error = cordon_json_to_bytes(json_object_get(result, "error"));
    g_autofree char *shown = cordon_text_escape(error != NULL ? error : "");
    gboolean passed = cordon_json_bool(result, "passed");

    meter->ended++;
    meter->failed += !passed;
    if (meter->has_bar && passed)
        return;
    clear_bar(meter);
    cordon_say("[%u/%u] %s: %s%s%s", meter->ended, meter->batch->n_due, name, outcome,
               error != NULL ? ": " : "", shown);
}

void cordon_batch_meter_end(const CordonBatchMeter *meter)
{
    clear_bar(meter);
    cordon_listen(meter->outer);
}

static char *describe_changes(const json_t *result)
{
    const json_t *changes = json_object_get(result, "changes");
    const char *summary = cordon_json_string(changes, "summary");
    const char *workspace = cordon_json_string(result, "workspace");
    gsize left = json_array_size(json_object_get(changes, "left_behind"));
    gsize folders = json_array_size(json_object_get(changes, "empty_folders"));
    g_autoptr(GString) text =
        g_string_new(summary != NULL && cordon_json_bool(result, "finished") ? summary : "-");

    if (left > 0)
        g_string_append_printf(text, ", %zu left behind", left);
    if (folders > 0)
        g_string_append_printf(text, ", %zu empty folder%s not in the patch", folders,
                               cordon_text_plural(folders));
    if (workspace != NULL)
        g_string_append_printf(text, "; more in `cordon diff %s`", workspace);
    return cordon_text_escape(text->str);
}

static void print_cells(int width, const char *name, const char *outcome, const char *time,
                        const char *changes)
{
    printf("%-*s  %-15s  %6s  %s\n", width, name, outcome, time, changes);
}

static void print_row(int width, const char *name, const json_t *result)
{
    g_autofree char *outcome = describe(result), *shown = cordon_text_escape(outcome);
    g_autofree char *changes = describe_changes(result);
    g_autofree char *time =
        format_time((gint64)json_number_value(json_object_get(result, "seconds")));

    print_cells(width, name, shown, result != NULL ? time : "-", changes);
}

typedef struct {
    guint passed, failed, unfinished, kept, rows;
    gint64 tokens;
} Totals;

static void print_totals(const CordonBatch *batch, const Totals *totals)
{
    g_autofree char *folder = cordon_text_escape(batch->results);

    if (totals->rows < batch->entries->len)
        printf("and %u more\n", batch->entries->len - totals->rows);
    printf("%u passed, %u failed", totals->passed, totals->failed);
    if (totals->unfinished > 0)
        printf(", %u unfinished", totals->unfinished);
    if (totals->tokens > 0)
        printf(", %" G_GINT64_FORMAT " tokens used", totals->tokens);
    printf(". The results are in %s\n", folder);
    if (totals->kept > 0)
        printf("%u kept a workspace, for work that is not in the results; see `cordon ls`.\n",
               totals->kept);
    if (totals->unfinished > 0)
        puts("The same command runs what is unfinished.");
}

gboolean cordon_batch_show_table(const CordonBatch *batch)
{
    const GArray *entries = batch->entries;
    int width = (int)strlen("TASK");
    Totals totals = { 0 };

    for (guint i = 0; i < entries->len; i++)
        width = MAX(width, (int)strlen(g_array_index(entries, CordonBatchEntry, i).name));
    print_cells(width, "TASK", "OUTCOME", "TIME", "CHANGES");
    for (guint i = 0; i < entries->len; i++) {
        const char *name = g_array_index(entries, CordonBatchEntry, i).name;
        g_autoptr(json_t) result = cordon_results_load(batch->results, name, NULL);
        gboolean passed = cordon_json_bool(result, "passed");
        gboolean finished = cordon_json_bool(result, "finished");
        gboolean kept = cordon_json_string(result, "workspace") != NULL;
        gboolean needs_a_look = result != NULL && (!passed || kept);

        totals.passed += passed;
        totals.failed += finished && !passed;
        totals.unfinished += !finished;
        totals.kept += kept;
        totals.tokens += cordon_json_int(result, "tokens");
        if (entries->len <= ROWS_LIMIT || (needs_a_look && totals.rows < ROWS_LIMIT)) {
            print_row(width, name, result);
            totals.rows++;
        }
    }
    print_totals(batch, &totals);
    return totals.passed == entries->len;
}
