/*
 * One `git diff --no-index old new` compares every numbered file of a change set. Git thus sees no
 * name, attribute or setting of the guest's. Its hunks are kept and its headers are replaced with
 * ones that carry the real paths and modes.
 */
#include "intake/diff.h"

#include "base/error.h"
#include "intake/compare.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    const CordonChanges *changes;
    const char *scratch;
    const char *format;
    GBytes *text;
    CordonSpan *parts; /* by change number */
} Diff;

/* Returns: the last number in a line that git wrote about "old/N" or "new/N". */
static guint last_number(CordonSpan line)
{
    const char *end = line.end;
    guint number = 0;

    while (end > line.start && !g_ascii_isdigit(end[-1]))
        end--;
    for (guint scale = 1; end > line.start && g_ascii_isdigit(end[-1]); scale *= 10)
        number += scale * (guint)(*--end - '0');
    return number;
}

gboolean cordon_diff_count_lines(CordonChanges *changes, const char *scratch, GError **error)
{
    g_autoptr(GBytes) text = cordon_compare(changes, scratch, "--numstat", "old", "new", error);
    g_autofree CordonChange **numbered = cordon_compare_index(changes);

    if (text == NULL)
        return FALSE;
    for (CordonSpan rest = cordon_span_of(text); rest.start < rest.end;) {
        CordonSpan line = cordon_span_take_line(&rest);
        guint number = last_number(line);
        char *next;

        if (number >= changes->files->len || line.end[-1] != '\n')
            return cordon_fail(error, "git diff reported a file that is not in the change set");

        CordonChange *change = numbered[number];
        if (change->part[CORDON_OLD] != NULL)
            continue;
        change->binary = *line.start == '-';
        change->added = (guint)strtoul(line.start, &next, 10);
        change->removed = (guint)strtoul(next, NULL, 10);
    }
    return TRUE;
}

static Diff *diff_new(const CordonChanges *changes, const char *scratch, const char *format,
                      GError **error)
{
    GBytes *text = cordon_compare(changes, scratch, format, "old", "new", error);
    if (text == NULL)
        return NULL;

    Diff *diff = g_new(Diff, 1);
    *diff = (Diff){ changes, scratch, format, text, g_new0(CordonSpan, changes->files->len) };

    /* Every line of a hunk has a prefix, so no file's content can pass for a header. */
    CordonSpan *part = NULL;
    for (CordonSpan rest = cordon_span_of(text); rest.start < rest.end;) {
        CordonSpan line = cordon_span_take_line(&rest);

        if (cordon_span_starts_with(line, "diff --git ") &&
            last_number(line) < changes->files->len) {
            part = &diff->parts[last_number(line)];
            part->start = line.start;
        }
        if (part != NULL)
            part->end = line.end;
    }
    return diff;
}

static void diff_free(Diff *diff)
{
    g_bytes_unref(diff->text);
    g_free(diff->parts);
    g_free(diff);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diff, diff_free)

static char *quote(const char *prefix, const char *path)
{
    g_autofree char *escaped = g_strescape(path, NULL);
    const char *mark = strcmp(escaped, path) != 0 ? "\"" : "";

    return g_strconcat(mark, prefix, escaped, mark, NULL);
}

static void append_rename_header(GString *out, const CordonRename *rename)
{
    g_autofree char *from = quote("", rename->from->path);
    g_autofree char *to = quote("", rename->to->path);

    g_string_append_printf(out, "similarity index %u%%\nrename from %s\nrename to %s\n",
                           rename->similarity, from, to);
}

/* The old side of @before becomes the new side of @after. Either is NULL to leave that side out. */
static void append_part(GString *out, const CordonChange *before, const CordonChange *after,
                        CordonSpan rest)
{
    const char *old_path = (before != NULL ? before : after)->path;
    const char *new_path = (after != NULL ? after : before)->path;
    guint32 old = before != NULL ? before->mode[CORDON_OLD] : 0;
    guint32 new = after != NULL ? after->mode[CORDON_NEW] : 0;
    g_autofree char *a = quote("a/", old_path);
    g_autofree char *b = quote("b/", new_path);
    const char *from = old != 0 ? a : "/dev/null", *to = new != 0 ? b : "/dev/null";

    g_string_append_printf(out, "diff --git %s %s\n", a, b);
    if (old == 0 || new == 0)
        g_string_append_printf(out, "%s file mode %06o\n", old == 0 ? "new" : "deleted", old | new);
    else if (old != new)
        g_string_append_printf(out, "old mode %06o\nnew mode %06o\n", old, new);
    if (before != NULL && after != NULL && before != after)
        append_rename_header(out, after->rename);

    while (rest.start < rest.end && !cordon_span_starts_with(rest, "@@ ") &&
           !cordon_span_starts_with(rest, "GIT binary")) {
        CordonSpan line = cordon_span_take_line(&rest);

        if (cordon_span_starts_with(line, "index ")) {
            g_string_append_len(out, line.start, (gssize)(6 + strcspn(line.start + 6, " \n")));
            g_string_append_printf(out, old == new ? " %06o\n" : "\n", old);
        } else if (cordon_span_starts_with(line, "Binary files ")) {
            g_string_append_printf(out, "Binary files %s and %s differ\n", from, to);
        } else if (cordon_span_starts_with(line, "--- ")) {
            g_string_append_printf(out, "--- %s%s\n+++ %s%s\n", from, strchr(from, ' ') ? "\t" : "",
                                   to, strchr(to, ' ') ? "\t" : "");
        }
    }
    if (rest.start < rest.end)
        g_string_append_len(out, rest.start, rest.end - rest.start);
}

static gboolean append_one_side(const Diff *diff, const CordonChange *change, CordonSide side,
                                GString *out, GError **error)
{
    g_autofree char *file = cordon_changes_side_file(diff->changes, change, side);
    gboolean old = side == CORDON_OLD;
    g_autoptr(GBytes) text =
        cordon_compare(diff->changes, diff->scratch, diff->format, old ? file : "/dev/null",
                       old ? "/dev/null" : file, error);

    if (text == NULL)
        return FALSE;
    append_part(out, old ? change : NULL, old ? NULL : change, cordon_span_of(text));
    return TRUE;
}

/* For two files that the one run of git did not compare. */
static gboolean append_pair(const Diff *diff, const CordonChange *from, const CordonChange *to,
                            GString *out, GError **error)
{
    g_autoptr(GBytes) old = cordon_changes_read(diff->changes, from, CORDON_OLD, error);
    g_autoptr(GBytes) new =
        old != NULL ? cordon_changes_read(diff->changes, to, CORDON_NEW, error) : NULL;

    if (new == NULL)
        return FALSE;

    /* A folder that moved can hold thousands of files, all unchanged. */
    g_autoptr(GBytes) text =
        g_bytes_equal(old, new)
            ? g_bytes_new_static("", 0)
            : cordon_compare_sides(diff->changes, diff->scratch, diff->format, from, to, error);
    if (text != NULL)
        append_part(out, from, to, cordon_span_of(text));
    return text != NULL;
}

static gboolean append_change(const Diff *diff, const CordonChange *change, GString *out,
                              GError **error)
{
    guint32 old = change->mode[CORDON_OLD], new = change->mode[CORDON_NEW];

    /* A patch cannot make an empty folder, but can delete the file that was in its place. */
    if (new == CORDON_MODE_FOLDER)
        return old == 0 || append_one_side(diff, change, CORDON_OLD, out, error);

    /* Git spells a file that became a link, or the reverse, as a deletion and an addition. */
    if (old != 0 && new != 0 && S_ISLNK(old) != S_ISLNK(new))
        return append_one_side(diff, change, CORDON_OLD, out, error) &&
               append_one_side(diff, change, CORDON_NEW, out, error);
    if (change->part[CORDON_OLD] != NULL || change->part[CORDON_NEW] != NULL)
        return append_pair(diff, change, change, out, error);
    append_part(out, change, change, diff->parts[change->number]);
    return TRUE;
}

/* Leaves @text empty. */
static gboolean write_part(GString *text, GError **error)
{
    gboolean ok =
        cordon_task_write(&(guint64){ GUINT64_TO_LE(text->len) }, sizeof(guint64), error) &&
        cordon_task_write(text->str, text->len, error);

    g_string_truncate(text, 0);
    return ok;
}

gboolean cordon_task_diff(CordonTask *task, GError **error)
{
    g_autoptr(CordonChanges) changes = cordon_task_set(task, error);
    const char *format = cordon_json_bool(task->arguments, "binary") ? "--binary" : "--patch";
    g_autoptr(Diff) diff = changes != NULL ? diff_new(changes, task->folder, format, error) : NULL;
    g_autoptr(GString) text = g_string_new(NULL);

    for (guint i = 0; diff != NULL && i < changes->files->len; i++) {
        if (!append_change(diff, changes->files->pdata[i], text, error) || !write_part(text, error))
            return FALSE;
    }
    for (guint i = 0; diff != NULL && i < changes->renames->len; i++) {
        const CordonRename *rename = changes->renames->pdata[i];

        if (!append_pair(diff, rename->from, rename->to, text, error) || !write_part(text, error))
            return FALSE;
    }
    return diff != NULL;
}
