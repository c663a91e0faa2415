/*
 * One `git diff --no-index old new` compares numbered copies of a change set's small files. Git
 * thus sees no name, attribute or setting of the guest's. Its hunks are kept and its headers are
 * replaced with ones that carry the real paths and modes.
 */
#include "intake/diff.h"

#include "base/error.h"
#include "git/git.h"
#include "intake/compare.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

static void take_counts(CordonChange *change, const char *line)
{
    char *next;

    change->binary = *line == '-';
    change->added = (guint)strtoul(line, &next, 10);
    change->removed = (guint)strtoul(next, NULL, 10);
}

static gboolean count_singly(const CordonChanges *changes, const char *scratch, GError **error)
{
    for (guint i = 0; i < changes->files->len; i++) {
        CordonChange *change = changes->files->pdata[i];

        if (cordon_compare_is_small(change) || change->part[CORDON_OLD] != NULL)
            continue;

        g_autoptr(GBytes) text =
            cordon_compare_sides(changes, scratch, "--numstat", change, change, error);
        if (text == NULL)
            return FALSE;
        take_counts(change, cordon_git_text(text));
    }
    return TRUE;
}

gboolean cordon_diff_count_lines(CordonChanges *changes, const char *scratch, GError **error)
{
    g_autoptr(GBytes) text = cordon_compare_small(scratch, "--numstat", error);
    g_autofree CordonChange **numbered = cordon_compare_index(changes);

    if (text == NULL)
        return FALSE;
    for (CordonSpan rest = cordon_span_of(text); rest.start < rest.end;) {
        CordonSpan line = cordon_span_take_line(&rest);
        guint number = last_number(line);

        if (number >= changes->files->len || line.end[-1] != '\n')
            return cordon_fail(error, "git diff reported a file that is not in the change set");
        if (numbered[number]->part[CORDON_OLD] == NULL)
            take_counts(numbered[number], line.start);
    }
    return count_singly(changes, scratch, error);
}

static Diff *diff_new(const CordonChanges *changes, const char *scratch, const char *format,
                      GError **error)
{
    GBytes *text = cordon_compare_lay_out(changes, scratch, error)
                       ? cordon_compare_small(scratch, format, error)
                       : NULL;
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
static gboolean write_patch(const CordonChange *before, const CordonChange *after, CordonSpan rest,
                            GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);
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
    return cordon_task_write(out->str, out->len, error) &&
           cordon_task_write(rest.start, (gsize)(rest.end - rest.start), error);
}

/* For what the one run of git did not compare. */
static gboolean write_pair(const Diff *diff, const CordonChange *from, const CordonChange *to,
                           GError **error)
{
    g_autoptr(GBytes) text =
        cordon_compare_sides(diff->changes, diff->scratch, diff->format, from, to, error);

    return text != NULL && write_patch(from, to, cordon_span_of(text), error);
}

static gboolean write_change(const Diff *diff, const CordonChange *change, GError **error)
{
    guint32 old = change->mode[CORDON_OLD], new = change->mode[CORDON_NEW];

    /* A patch cannot make an empty folder, but can delete the file that was in its place. */
    if (new == CORDON_MODE_FOLDER)
        return old == 0 || write_pair(diff, change, NULL, error);

    /* Git spells a file that became a link, or the reverse, as a deletion and an addition. */
    if (old != 0 && new != 0 && S_ISLNK(old) != S_ISLNK(new))
        return write_pair(diff, change, NULL, error) && write_pair(diff, NULL, change, error);
    return cordon_compare_is_small(change)
               ? write_patch(change, change, diff->parts[change->number], error)
               : write_pair(diff, change, change, error);
}

/* Part @i is a file's, or past those a rename's. Its size goes before it, once that is known. */
static gboolean write_part(const Diff *diff, guint i, GError **error)
{
    const GPtrArray *files = diff->changes->files;
    const CordonRename *rename =
        i < files->len ? NULL : diff->changes->renames->pdata[i - files->len];
    int fd = cordon_task_fd(0);
    off_t start = lseek(fd, sizeof(guint64), SEEK_CUR);

    if (!(rename != NULL ? write_pair(diff, rename->from, rename->to, error)
                         : write_change(diff, files->pdata[i], error)))
        return FALSE;

    guint64 size = GUINT64_TO_LE((guint64)(lseek(fd, 0, SEEK_CUR) - start));
    return pwrite(fd, &size, sizeof size, start - (off_t)sizeof size) == sizeof size ||
           cordon_fail_errno(error, "cannot write to cordon's state folder");
}

gboolean cordon_task_diff(CordonTask *task, GError **error)
{
    g_autoptr(CordonChanges) changes = cordon_task_set(task, error);
    const char *format = cordon_json_bool(task->arguments, "binary") ? "--binary" : "--patch";
    g_autoptr(Diff) diff = changes != NULL ? diff_new(changes, task->folder, format, error) : NULL;

    for (guint i = 0; diff != NULL && i < changes->files->len + changes->renames->len; i++) {
        if (!write_part(diff, i, error))
            return FALSE;
    }
    return diff != NULL;
}
