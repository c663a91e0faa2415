/*
 * `rev-list --objects` gives a blob only the first name that it meets, which loses a file that was
 * renamed or copied. So each commit is compared with its parents. That is slow on a long history,
 * and the result is stored; a later start compares only the commits that are newer.
 */
#include "project/ledger.h"

#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "project/shadow.h"

/* The extent, the tips, and each path and its lines "ID SIZE", with a NUL after both. */
#define FORMAT "(sasay)"
#define VERSION "2"
#define FRESH_COMMITS 256 /* how far the stored ledger may fall behind */

/* Objects that were seen at a path, before git has said what they are. */
typedef struct {
    GString *ids;     /* a line each */
    GPtrArray *lines; /* for each, the GString of its path in ledger->fresh */
} Sightings;

static void string_free(gpointer string)
{
    g_string_free(string, TRUE);
}

static GString *lines_of(CordonLedger *ledger, const char *path)
{
    GString *lines = g_hash_table_lookup(ledger->fresh, path);

    if (lines == NULL)
        g_hash_table_insert(ledger->fresh, g_strdup(path), lines = g_string_new(NULL));
    return lines;
}

static void sight(CordonLedger *ledger, Sightings *seen, const char *path, const char *id)
{
    g_string_append_printf(seen->ids, "%s\n", id);
    g_ptr_array_add(seen->lines, lines_of(ledger, path));
}

/* A record has a colon for each parent, their modes and the result's, then the ids likewise. */
static void sight_record(CordonLedger *ledger, Sightings *seen, const char *record,
                         const char *path)
{
    gsize parents = strspn(record, ":");
    g_auto(GStrv) fields = g_strsplit(record + parents, " ", -1);

    if (g_strv_length(fields) == 2 * parents + 3 && !g_str_equal(fields[parents], "000000"))
        sight(ledger, seen, path, fields[2 * parents + 1]);
}

/*
 * A few trees that list each other many times spell out more paths than any disk holds. These
 * bounds grow with the work tree and the commits, as the list of an ordinary history does.
 */
static CordonGitLimits limits_for(const CordonHistory *history, gsize commits)
{
    GBytes *index = history->checkout->index;
    guint64 output =
        (32 << 20) + 4 * (guint64)(index ? g_bytes_get_size(index) : 0) + 8192 * (guint64)commits;

    output = MIN(output, 1 << 30);
    return (CordonGitLimits){ .output = output,
                              .memory = (256 << 20) + 4 * output,
                              .seconds = (guint)(20 + commits / 50) };
}

/* Writes to the file @list. Sets @exceeded if its limits are why it failed. */
static gboolean run_comparison(const CordonHistory *history, GBytes *commits, gsize count, int list,
                               gboolean *exceeded, GError **error)
{
    g_autoptr(GString) input = g_string_new(cordon_git_text(commits));
    CordonGit git = cordon_packing_git(history->shadow);

    git.input = input;
    git.fds = (const int[]){ -1, list };
    git.n_fds = 2;
    git.limits = limits_for(history, count);
    git.exceeded = exceeded;

    /* -c lists what a merge has that no parent has: the rest is found in the parents. */
    g_autoptr(GBytes) done =
        cordon_git_run(&git,
                       CORDON_STRV("diff-tree", "--stdin", "--no-commit-id", "--root", "-r", "-c",
                                   "--raw", "-z", "--no-renames", "--no-abbrev"),
                       error);
    return done != NULL;
}

static gboolean compare_commits(CordonLedger *ledger, const CordonHistory *history, GBytes *commits,
                                gsize count, Sightings *seen, GError **error)
{
    g_autoptr(FILE) list = cordon_history_scratch_file(history, "compared", error);
    g_autofree char *record = NULL, *path = NULL;
    gsize record_room = 0, path_room = 0;

    if (list == NULL ||
        !run_comparison(history, commits, count, fileno(list), &ledger->too_large, error))
        return FALSE;
    rewind(list);
    while (getdelim(&record, &record_room, '\0', list) > 0 &&
           getdelim(&path, &path_room, '\0', list) > 0)
        sight_record(ledger, seen, record, path);
    return feof(list) || cordon_fail_errno(error, "cannot read the list of the history's files");
}

static gboolean list_by_first_name(CordonLedger *ledger, const CordonHistory *history,
                                   const GString *range, const char *limit, Sightings *seen,
                                   GError **error)
{
    g_autoptr(GBytes) list = cordon_packing_ask(
        history->shadow,
        CORDON_STRV("rev-list", "--objects", limit, "--missing=allow-any", "--stdin"), range,
        error);
    g_autoptr(GPtrArray) lines = list != NULL ? cordon_git_lines(list) : NULL;

    for (guint i = 0; lines != NULL && i < lines->len; i++) {
        char *line = lines->pdata[i];
        const char *id = strsep(&line, " ");

        if (line != NULL && line[0] != '\0')
            sight(ledger, seen, line, id);
    }
    return list != NULL;
}

/* Answers are "ID SIZE TYPE", or "ID missing" as for a submodule's commit. */
static gboolean measure(const CordonHistory *history, const Sightings *seen, GError **error)
{
    g_autoptr(GBytes) answer = cordon_packing_ask(
        history->shadow,
        CORDON_STRV("cat-file", "--batch-check=%(objectname) %(objectsize) %(objecttype)",
                    "--buffer"),
        seen->ids, error);
    g_autoptr(GPtrArray) lines = answer != NULL ? cordon_git_lines(answer) : NULL;

    for (guint i = 0; answer != NULL && i < seen->lines->len; i++) {
        const char *line = i < lines->len ? lines->pdata[i] : NULL;
        const char *type = line ? strrchr(line, ' ') : NULL;

        if (type == NULL)
            return cordon_fail(error, "git cat-file did not answer for every object");
        if (g_str_equal(type, " blob"))
            g_string_append_printf(seen->lines->pdata[i], "%.*s\n", (int)(type - line), line);
    }
    return answer != NULL;
}

/* Fills ledger->fresh from what the @known tips do not reach. Sets @count to those commits. */
static gboolean catch_up(CordonLedger *ledger, const CordonHistory *history, const GPtrArray *known,
                         gsize *count, GError **error)
{
    g_autoptr(GString) range = cordon_history_beyond(history->tips, known, "");
    g_autoptr(GString) ids = g_string_new(NULL);
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    Sightings seen = { ids, lines };

    if (range->len == 0)
        return TRUE;
    g_autoptr(GBytes) commits =
        cordon_packing_ask(history->shadow, CORDON_STRV("rev-list", "--stdin"), range, error);

    if (commits == NULL)
        return FALSE;
    *count = g_bytes_get_size(commits) / (strcspn(cordon_git_text(commits), "\n") + 1);
    g_autoptr(GError) failure = NULL;
    gboolean compared = compare_commits(ledger, history, commits, *count, &seen, &failure);

    if (ledger->too_large)
        return TRUE;
    if (!compared && !history->partial) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    }
    /* First names must do where a partial clone lacks trees, and for a tree that a tag names. */
    return list_by_first_name(ledger, history, range, compared ? "--max-count=0" : "--max-count=-1",
                              &seen, error) &&
           measure(history, &seen, error);
}

/* Sets @row to the one that starts at *@at in @rows, and moves past it. */
static gboolean next_row(GVariant *rows, gsize *at, CordonLedgerRow *row)
{
    gsize size;
    const char *text = g_variant_get_fixed_array(rows, &size, 1);
    const char *middle = *at < size ? memchr(text + *at, '\0', size - *at) : NULL;
    const char *end =
        middle != NULL ? memchr(middle + 1, '\0', size - (gsize)(middle + 1 - text)) : NULL;

    if (end == NULL || middle == text + *at)
        return FALSE;
    row->path = text + *at;
    row->blobs = middle + 1;
    *at = (gsize)(end + 1 - text);
    return TRUE;
}

static gboolean are_rows_whole(GVariant *rows)
{
    CordonLedgerRow row;
    gsize at = 0;

    while (next_row(rows, &at, &row))
        continue;
    return at == g_variant_get_size(rows);
}

/* Returns: the tips that the stored ledger covers; none if it is unusable or covers too much. */
static GPtrArray *load(CordonLedger *ledger, const CordonHistory *history, const char *file)
{
    g_autoptr(GMappedFile) mapped = g_mapped_file_new(file, FALSE, NULL);
    GPtrArray *tips = g_ptr_array_new_with_free_func(g_free);

    if (mapped == NULL)
        return tips;
    g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(mapped);
    g_autoptr(GVariant) stored = g_variant_new_from_bytes(G_VARIANT_TYPE(FORMAT), bytes, FALSE);
    g_autoptr(GVariant) rows = NULL;
    g_autofree const char **ids = NULL;
    const char *extent;

    /* Unchecked, a damaged part would read as empty. */
    if (!g_variant_is_normal_form(stored))
        return tips;
    g_variant_get(stored, "(&s^a&s@ay)", &extent, &ids, &rows);
    for (gsize i = 0; ids[i] != NULL; i++)
        g_ptr_array_add(tips, g_strdup(ids[i]));
    if (g_str_equal(extent, history->extent) && are_rows_whole(rows) &&
        cordon_history_reaches(history, tips))
        ledger->stored = g_steal_pointer(&rows);
    else
        g_ptr_array_set_size(tips, 0);
    return tips;
}

/* With @merge, a stored row goes into the fresh one of its path, so that each path has one. */
static void make_rows(CordonLedger *ledger, gboolean merge)
{
    CordonLedgerRow row;
    GHashTableIter iter;
    GString *lines;

    for (gsize at = 0; ledger->stored != NULL && next_row(ledger->stored, &at, &row);) {
        if (merge && (lines = g_hash_table_lookup(ledger->fresh, row.path)) != NULL)
            g_string_append(lines, row.blobs);
        else
            g_array_append_val(ledger->rows, row);
    }
    g_hash_table_iter_init(&iter, ledger->fresh);
    while (g_hash_table_iter_next(&iter, (gpointer *)&row.path, (gpointer *)&lines)) {
        row.blobs = lines->str;
        g_array_append_val(ledger->rows, row);
    }
}

static gboolean save(const CordonLedger *ledger, const CordonHistory *history, const char *file,
                     GError **error)
{
    GVariant *tips = g_variant_new_strv((const char **)history->tips->pdata, history->tips->len);
    GString *text = g_string_new(NULL);

    for (guint i = 0; i < ledger->rows->len; i++) {
        const CordonLedgerRow *row = &g_array_index(ledger->rows, CordonLedgerRow, i);

        g_string_append_len(text, row->path, (gssize)strlen(row->path) + 1);
        g_string_append_len(text, row->blobs, (gssize)strlen(row->blobs) + 1);
    }
    g_autoptr(GBytes) bytes = g_string_free_to_bytes(text);
    GVariant *rows = g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, bytes, TRUE);
    g_autoptr(GVariant) all =
        g_variant_ref_sink(g_variant_new("(s@as@ay)", history->extent, tips, rows));

    return cordon_write_file(file, g_variant_get_data(all), g_variant_get_size(all), error);
}

CordonLedger *cordon_ledger_open(const CordonHistory *history, const char *folder, GError **error)
{
    g_autofree char *key = g_compute_checksum_for_string(G_CHECKSUM_SHA256, history->folder, -1);
    g_autofree char *file = g_strdup_printf("%s/%.32s.ledger" VERSION, folder, key);
    g_autoptr(CordonLedger) ledger = g_new0(CordonLedger, 1);
    g_autoptr(GPtrArray) known = load(ledger, history, file);
    gsize count = 0;

    ledger->rows = g_array_new(FALSE, FALSE, sizeof(CordonLedgerRow));
    ledger->fresh = g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, string_free);
    if (!catch_up(ledger, history, known, &count, error))
        return NULL;
    gboolean saving = !ledger->too_large && (ledger->stored == NULL || count > FRESH_COMMITS);

    make_rows(ledger, saving);
    return !saving || save(ledger, history, file, error) ? g_steal_pointer(&ledger) : NULL;
}

void cordon_ledger_free(CordonLedger *ledger)
{
    g_array_unref(ledger->rows);
    g_clear_pointer(&ledger->stored, g_variant_unref);
    g_hash_table_unref(ledger->fresh);
    g_free(ledger);
}

gboolean cordon_ledger_next(const char **blobs, CordonBlob *blob)
{
    const char *line = *blobs, *end = strchr(line, '\n');
    const char *space = end ? memchr(line, ' ', (gsize)(end - line)) : NULL;

    if (space == NULL || (gsize)(space - line) >= sizeof blob->id)
        return FALSE;
    memcpy(blob->id, line, (gsize)(space - line));
    blob->id[space - line] = '\0';
    blob->size = g_ascii_strtoull(space, NULL, 10);
    *blobs = end + 1;
    return TRUE;
}
