#include "intake/compare.h"

#include "base/bytes.h"
#include "base/file.h"
#include "git/git.h"
#include "intake/literal.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define SMALL_MAX (1 << 20)
#define TEXT_MAX (64 << 20)

static const char *const folders[] = { "old", "new" };

gboolean cordon_compare_is_small(const CordonChange *change)
{
    return MAX(change->size[CORDON_OLD], change->size[CORDON_NEW]) <= SMALL_MAX;
}

/* Whether git is not to see it at all. It then counts as binary. */
static gboolean is_large(guint64 size)
{
    return size > TEXT_MAX;
}

static gboolean read_side(const CordonChanges *changes, const CordonChange *change, CordonSide side,
                          CordonContent *content, GError **error)
{
    content->mode = change != NULL ? change->mode[side] : 0;
    content->bytes = change != NULL ? cordon_changes_read(changes, change, side, error)
                                    : g_bytes_new_static("", 0);
    return content->bytes != NULL;
}

static gboolean lay_out_side(const CordonChanges *changes, const char *scratch, CordonSide side,
                             GError **error)
{
    g_autofree char *folder = g_build_filename(scratch, folders[side], NULL);
    gboolean ok = cordon_make_dir(folder, error);

    for (guint i = 0; ok && i < changes->files->len; i++) {
        const CordonChange *change = changes->files->pdata[i];
        g_autofree char *file = g_strdup_printf("%s/%u", folder, change->number);
        g_auto(CordonContent) content = { 0 };

        if (change->mode[side] != 0 && cordon_compare_is_small(change))
            ok = read_side(changes, change, side, &content, error) &&
                 cordon_content_store(file, content.bytes, error);
    }
    return ok;
}

gboolean cordon_compare_lay_out(const CordonChanges *changes, const char *scratch, GError **error)
{
    return lay_out_side(changes, scratch, CORDON_OLD, error) &&
           lay_out_side(changes, scratch, CORDON_NEW, error);
}

static int open_output(const char *scratch, GError **error)
{
    g_autofree char *file = g_build_filename(scratch, "diff-XXXXXX", NULL);
    int fd = g_mkstemp_full(file, O_RDWR | O_CLOEXEC, 0600);

    if (fd < 0)
        cordon_worktree_fail(error, "create", file);
    else
        unlink(file);
    return fd;
}

static GBytes *compare(const char *scratch, const char *format, const char *old, const char *new,
                       GError **error)
{
    cordon_autofd int fd = open_output(scratch, error);
    const CordonGit git = {
        .dir = scratch, .fds = (int[]){ -1, fd }, .n_fds = 2, .worst_status = 1
    };
    g_autoptr(GBytes) done =
        fd >= 0 ? cordon_git_run(&git,
                                 CORDON_STRV("diff", "--no-index", "--no-renames", "--no-ext-diff",
                                             "--no-color", format, old, new),
                                 error)
                : NULL;

    return done != NULL ? cordon_bytes_map(fd, error) : NULL;
}

GBytes *cordon_compare_small(const char *scratch, const char *format, GError **error)
{
    return compare(scratch, format, folders[CORDON_OLD], folders[CORDON_NEW], error);
}

static GBytes *compare_large(const char *scratch, const char *format, const CordonContent *sides,
                             GError **error)
{
    if (!g_str_equal(format, "--binary")) {
        const char *line = g_str_equal(format, "--numstat") ? "-\t-\t\n" : "Binary files differ\n";

        return g_bytes_new_static(line, strlen(line));
    }

    cordon_autofd int fd = open_output(scratch, error);
    if (fd < 0 || (!cordon_literal_write(fd, &sides[CORDON_OLD], &sides[CORDON_NEW]) &&
                   !cordon_worktree_fail(error, "write to", scratch)))
        return NULL;
    return cordon_bytes_map(fd, error);
}

static GBytes *compare_contents(const char *scratch, const char *format, const CordonContent *sides,
                                GError **error)
{
    const char *names[] = { "before", "after" };

    for (int side = CORDON_OLD; side <= CORDON_NEW; side++) {
        g_autofree char *file = g_build_filename(scratch, names[side], NULL);

        if (sides[side].mode == 0)
            names[side] = "/dev/null";
        else if (!cordon_content_store(file, sides[side].bytes, error))
            return NULL;
    }
    return compare(scratch, format, names[CORDON_OLD], names[CORDON_NEW], error);
}

GBytes *cordon_compare_sides(const CordonChanges *changes, const char *scratch, const char *format,
                             const CordonChange *from, const CordonChange *to, GError **error)
{
    g_auto(CordonContent) old = { 0 }, new = { 0 };

    if (!read_side(changes, from, CORDON_OLD, &old, error) ||
        !read_side(changes, to, CORDON_NEW, &new, error))
        return NULL;
    /* A folder that moved can hold thousands of files, all unchanged. */
    if (old.mode != 0 && new.mode != 0 && cordon_bytes_equal(old.bytes, new.bytes))
        return g_bytes_new_static("", 0);

    const CordonContent sides[] = { old, new };
    return is_large(MAX(g_bytes_get_size(old.bytes), g_bytes_get_size(new.bytes)))
               ? compare_large(scratch, format, sides, error)
               : compare_contents(scratch, format, sides, error);
}

CordonChange **cordon_compare_index(const CordonChanges *changes)
{
    CordonChange **numbered = g_new0(CordonChange *, changes->files->len);

    for (guint i = 0; i < changes->files->len; i++)
        numbered[((CordonChange *)changes->files->pdata[i])->number] = changes->files->pdata[i];
    return numbered;
}

CordonSpan cordon_span_of(GBytes *bytes)
{
    const char *start = cordon_git_text(bytes);

    return (CordonSpan){ start, start + g_bytes_get_size(bytes) };
}

CordonSpan cordon_span_take_line(CordonSpan *rest)
{
    const char *newline = memchr(rest->start, '\n', (gsize)(rest->end - rest->start));
    CordonSpan line = { rest->start, newline != NULL ? newline + 1 : rest->end };

    rest->start = line.end;
    return line;
}

gboolean cordon_span_starts_with(CordonSpan span, const char *prefix)
{
    return (gsize)(span.end - span.start) >= strlen(prefix) &&
           memcmp(span.start, prefix, strlen(prefix)) == 0;
}
