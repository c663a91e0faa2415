#include "intake/merge.h"

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "git/git.h"

#include <string.h>

static gboolean is_text(GBytes *bytes)
{
    gsize size;
    const void *data = g_bytes_get_data(bytes, &size);

    return size == 0 || memchr(data, '\0', size) == NULL;
}

static int hold(GBytes *bytes)
{
    return cordon_memory_file(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

/* The versions are in memory, so a merge needs no temporary folder and no room on a disk. */
static GBytes *run_merge(GBytes *base, GBytes *host, GBytes *guest, gboolean host_wins,
                         int *conflicts, GError **error)
{
    cordon_autofd int yours = hold(host), common = hold(base), theirs = hold(guest);
    /* The status is the number of conflicts, up to 127. */
    const CordonGit git = { .fds = (int[]){ -1, -1, -1, yours, common, theirs },
                            .n_fds = 6,
                            .limits.output = CORDON_MERGED_SIZE_MAX,
                            .worst_status = 127,
                            .status = conflicts };

    if (yours < 0 || common < 0 || theirs < 0) {
        cordon_fail_errno(error, "cannot hold the versions to merge");
        return NULL;
    }
    return cordon_git_run(&git,
                          CORDON_STRV("merge-file", "--stdout", host_wins ? "--ours" : "--no-ours",
                                      "-L", "yours", "-L", "base", "-L", "guest", "/dev/fd/3",
                                      "/dev/fd/4", "/dev/fd/5"),
                          error);
}

static gboolean merge_texts(GBytes *base, GBytes *host, GBytes *guest, gboolean host_wins,
                            CordonMerge *outcome, GBytes **result, GError **error)
{
    int conflicts = 0;

    *outcome = CORDON_MERGE_IMPOSSIBLE;
    if (!is_text(base) || !is_text(host) || !is_text(guest))
        return TRUE;

    *result = run_merge(base, host, guest, host_wins, &conflicts, error);
    if (*result == NULL)
        return FALSE;
    *outcome = conflicts == 0 ? CORDON_MERGE_CLEAN : CORDON_MERGE_MARKED;
    return TRUE;
}

gboolean cordon_merge_lines(GBytes *base, GBytes *host, GBytes *guest, CordonMerge *outcome,
                            GBytes **result, GError **error)
{
    return merge_texts(base, host, guest, FALSE, outcome, result, error);
}

gboolean cordon_task_merge(CordonTask *task, GError **error)
{
    g_autoptr(GBytes) base = cordon_read_all(cordon_task_fd(0), CORDON_MERGE_SIZE_MAX);
    g_autoptr(GBytes) host = cordon_read_all(cordon_task_fd(1), CORDON_MERGE_SIZE_MAX);
    g_autoptr(GBytes) guest = cordon_read_all(cordon_task_fd(2), CORDON_MERGE_SIZE_MAX);
    g_autoptr(GBytes) merged = NULL;
    CordonMerge outcome;

    if (base == NULL || host == NULL || guest == NULL)
        return cordon_fail_errno(error, "cannot read the versions to merge");
    if (!merge_texts(base, host, guest, cordon_json_bool(task->arguments, "host_wins"), &outcome,
                     &merged, error))
        return FALSE;
    json_object_set_new(task->result, "outcome", json_integer(outcome));
    return merged == NULL ||
           cordon_write_all(cordon_task_fd(3), g_bytes_get_data(merged, NULL),
                            g_bytes_get_size(merged)) ||
           cordon_fail_errno(error, "cannot write the merged text");
}
