/*
 * One `git diff --no-index old new` compares every numbered file of a change set. Git thus sees no
 * name, attribute or setting of the guest's. Its hunks are kept and its headers are replaced with
 * ones that carry the real paths and modes.
 */
#include "intake/diff.h"

#include "base/error.h"
#include "base/file.h"
#include "changes/worktree.h"
#include "git/git.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const char *start, *end;
} Span;

typedef struct {
    const CordonChanges *changes;
    const char *scratch;
    gboolean binary;
    GBytes *text;
    Span *parts; /* by change number */
} Diff;

/* The output goes through a file, since it can be larger than memory. */
static GBytes *run_diff(const CordonChanges *changes, const char *scratch, const char *format,
                        const char *old, const char *new, GError **error)
{
    g_autofree char *file = g_build_filename(scratch, "diff-XXXXXX", NULL);
    cordon_autofd int fd = g_mkstemp_full(file, O_RDWR | O_CLOEXEC, 0600);
    const CordonGit git = {
        .dir = changes->folder, .fds = (int[]){ -1, fd }, .n_fds = 2, .worst_status = 1
    };

    if (fd < 0) {
        cordon_worktree_fail(error, "create", file);
        return NULL;
    }

    g_autoptr(GBytes) done =
        cordon_git_run(&git,
                       CORDON_STRV("-c", "core.bigFileThreshold=64m", "diff", "--no-index",
                                   "--no-renames", "--no-ext-diff", "--no-color", format, old, new),
                       error);
    GBytes *text = done != NULL ? cordon_content_map(file, error) : NULL;

    unlink(file);
    return text;
}

static Span whole(GBytes *bytes)
{
    const char *start = g_bytes_get_data(bytes, NULL);

    return (Span){ start, start + g_bytes_get_size(bytes) };
}

/* Takes the first line, newline included, off @rest. */
static Span take_line(Span *rest)
{
    const char *newline = memchr(rest->start, '\n', (gsize)(rest->end - rest->start));
    Span line = { rest->start, newline != NULL ? newline + 1 : rest->end };

    rest->start = line.end;
    return line;
}

static gboolean starts_with(Span line, const char *prefix)
{
    return (gsize)(line.end - line.start) >= strlen(prefix) &&
           memcmp(line.start, prefix, strlen(prefix)) == 0;
}

/* Returns: the last number in a line that git wrote about "old/N" or "new/N". */
static guint last_number(Span line)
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
    g_autoptr(GBytes) text = run_diff(changes, scratch, "--numstat", "old", "new", error);

    g_autofree CordonChange **numbered = g_new0(CordonChange *, changes->files->len);

    if (text == NULL)
        return FALSE;
    for (guint i = 0; i < changes->files->len; i++)
        numbered[((CordonChange *)changes->files->pdata[i])->number] = changes->files->pdata[i];
    for (Span rest = whole(text); rest.start < rest.end;) {
        Span line = take_line(&rest);
        guint number = last_number(line);
        char *next;

        if (number >= changes->files->len || line.end[-1] != '\n')
            return cordon_fail(error, "git diff reported a file that is not in the change set");

        CordonChange *change = numbered[number];
        change->binary = *line.start == '-';
        change->added = (guint)strtoul(line.start, &next, 10);
        change->removed = (guint)strtoul(next, NULL, 10);
    }
    return TRUE;
}

static Diff *diff_new(const CordonChanges *changes, const char *scratch, gboolean binary,
                      GError **error)
{
    GBytes *text = run_diff(changes, scratch, binary ? "--binary" : "--patch", "old", "new", error);
    if (text == NULL)
        return NULL;

    Diff *diff = g_new(Diff, 1);
    *diff = (Diff){ changes, scratch, binary, text, g_new0(Span, changes->files->len) };

    /* Every line of a hunk has a prefix, so no file's content can pass for a header. */
    Span *part = NULL;
    for (Span rest = whole(text); rest.start < rest.end;) {
        Span line = take_line(&rest);

        if (starts_with(line, "diff --git ") && last_number(line) < changes->files->len) {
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

static void append_part(GString *out, const char *path, guint32 old, guint32 new, Span rest)
{
    g_autofree char *a = quote("a/", path);
    g_autofree char *b = quote("b/", path);
    const char *from = old != 0 ? a : "/dev/null", *to = new != 0 ? b : "/dev/null";
    const char *tab = strchr(path, ' ') != NULL ? "\t" : "";

    g_string_append_printf(out, "diff --git %s %s\n", a, b);
    if (old == 0 || new == 0)
        g_string_append_printf(out, "%s file mode %06o\n", old == 0 ? "new" : "deleted", old | new);
    else if (old != new)
        g_string_append_printf(out, "old mode %06o\nnew mode %06o\n", old, new);

    while (rest.start < rest.end && !starts_with(rest, "@@ ") && !starts_with(rest, "GIT binary")) {
        Span line = take_line(&rest);

        if (starts_with(line, "index ")) {
            g_string_append_len(out, line.start, (gssize)(6 + strcspn(line.start + 6, " \n")));
            g_string_append_printf(out, old == new ? " %06o\n" : "\n", old);
        } else if (starts_with(line, "Binary files ")) {
            g_string_append_printf(out, "Binary files %s and %s differ\n", from, to);
        } else if (starts_with(line, "--- ")) {
            g_string_append_printf(out, "--- %s%s\n+++ %s%s\n", from, old != 0 ? tab : "", to,
                                   new != 0 ? tab : "");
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
        run_diff(diff->changes, diff->scratch, diff->binary ? "--binary" : "--patch",
                 old ? file : "/dev/null", old ? "/dev/null" : file, error);

    if (text == NULL)
        return FALSE;
    append_part(out, change->path, old ? change->mode[side] : 0, old ? 0 : change->mode[side],
                whole(text));
    return TRUE;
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
    append_part(out, change->path, old, new, diff->parts[change->number]);
    return TRUE;
}

gboolean cordon_task_diff(CordonTask *task, GError **error)
{
    g_autoptr(CordonChanges) changes = cordon_task_set(task, error);
    gboolean binary = cordon_json_bool(task->arguments, "binary");
    g_autoptr(Diff) diff = changes != NULL ? diff_new(changes, task->folder, binary, error) : NULL;
    g_autoptr(GString) text = g_string_new(NULL);

    for (guint i = 0; diff != NULL && i < changes->files->len; i++) {
        if (!append_change(diff, changes->files->pdata[i], g_string_truncate(text, 0), error) ||
            !cordon_task_write(&(guint64){ GUINT64_TO_LE(text->len) }, sizeof(guint64), error) ||
            !cordon_task_write(text->str, text->len, error))
            return FALSE;
    }
    return diff != NULL;
}
