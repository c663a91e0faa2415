#include "review/merge.h"

#include "base/error.h"
#include "base/file.h"
#include "base/git.h"

#include <string.h>

#define MERGE_SIZE_MAX (64 * 1024 * 1024)

static gboolean is_text(GBytes *bytes)
{
    gsize size;
    const void *data = g_bytes_get_data(bytes, &size);

    return size == 0 || (size <= MERGE_SIZE_MAX && memchr(data, '\0', size) == NULL);
}

static int hold(GBytes *bytes)
{
    return cordon_memory_file(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

/* The versions are in memory, so a merge needs no temporary folder and no room on a disk. */
static gboolean run_merge(GBytes *base, GBytes *host, GBytes *guest, CordonOutput *output,
                          GError **error)
{
    cordon_autofd int yours = hold(host), common = hold(base), theirs = hold(guest);
    const CordonGit git = { .fds = (int[]){ -1, -1, -1, yours, common, theirs }, .n_fds = 6 };

    if (yours < 0 || common < 0 || theirs < 0)
        return cordon_fail_errno(error, "cannot hold the versions to merge");
    if (!cordon_git_run(&git,
                        CORDON_STRV("merge-file", "--stdout", "-L", "yours", "-L", "base", "-L",
                                    "guest", "/dev/fd/3", "/dev/fd/4", "/dev/fd/5"),
                        NULL, (gsize)MERGE_SIZE_MAX * 8, output, error))
        return FALSE;

    /* The status is the number of conflicts, up to 127. */
    return (output->status >= 0 && output->status <= 127) ||
           cordon_fail(error, "git merge-file failed: %s", output->err);
}

gboolean cordon_merge(GBytes *base, GBytes *host, GBytes *guest, CordonMerge *outcome,
                      GBytes **result, GError **error)
{
    g_auto(CordonOutput) output = { 0 };

    *outcome = CORDON_MERGE_IMPOSSIBLE;
    if (!is_text(base) || !is_text(host) || !is_text(guest))
        return TRUE;

    if (!run_merge(base, host, guest, &output, error))
        return FALSE;
    *outcome = output.status == 0 ? CORDON_MERGE_CLEAN : CORDON_MERGE_MARKED;
    *result = g_steal_pointer(&output.out);
    return TRUE;
}
