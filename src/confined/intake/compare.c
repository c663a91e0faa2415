#include "intake/compare.h"

#include "base/file.h"
#include "git/git.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

GBytes *cordon_compare(const CordonChanges *changes, const char *scratch, const char *format,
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

GBytes *cordon_compare_sides(const CordonChanges *changes, const char *scratch, const char *format,
                             const CordonChange *from, const CordonChange *to, GError **error)
{
    g_autofree char *old = cordon_changes_side_file(changes, from, CORDON_OLD);
    g_autofree char *new = cordon_changes_side_file(changes, to, CORDON_NEW);

    return cordon_compare(changes, scratch, format, old, new, error);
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
