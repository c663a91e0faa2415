#include "review/merge.h"

#include "base/error.h"
#include "base/file.h"
#include "os/os.h"
#include "review/job.h"

#include <unistd.h>

static int hold(GBytes *bytes)
{
    return cordon_memory_file(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

static gboolean run_job(GBytes *base, GBytes *host, GBytes *guest, gboolean host_wins,
                        CordonMerge *outcome, GBytes **result, GError **error)
{
    g_autoptr(CordonJob) job = cordon_job_new("merge", json_pack("{sb}", "host_wins", host_wins));
    cordon_autofd int common = hold(base), yours = hold(host), theirs = hold(guest);
    cordon_autofd int merged = cordon_os_memory_file();

    if (common < 0 || yours < 0 || theirs < 0 || merged < 0)
        return cordon_fail_errno(error, "cannot hold the versions to merge");
    cordon_job_pass(job, common);
    cordon_job_pass(job, yours);
    cordon_job_pass(job, theirs);
    cordon_job_pass(job, merged);

    g_autoptr(json_t) said = cordon_job_may_run_git(job, error) ? cordon_job_run(job, error) : NULL;
    guint64 number;

    if (said == NULL ||
        !cordon_intake_number_read(said, "outcome", CORDON_MERGE_IMPOSSIBLE, &number, error))
        return FALSE;
    *outcome = (CordonMerge)number;
    return *outcome == CORDON_MERGE_IMPOSSIBLE ||
           (lseek(merged, 0, SEEK_SET) == 0 &&
            (*result = cordon_read_all(merged, CORDON_MERGED_SIZE_MAX)) != NULL) ||
           cordon_fail_errno(error, "cannot read the merged text");
}

static gboolean merge_lines(GBytes *base, GBytes *host, GBytes *guest, CordonMerge *outcome,
                            GBytes **result, GError **error)
{
    return run_job(base, host, guest, FALSE, outcome, result, error);
}

static gboolean prefer_host_lines(GBytes *base, GBytes *host, GBytes *guest, CordonMerge *outcome,
                                  GBytes **result, GError **error)
{
    return run_job(base, host, guest, TRUE, outcome, result, error);
}

gboolean cordon_review_merge(const CordonContent *base, const CordonContent *host,
                             const CordonContent *guest, CordonMerge *outcome,
                             CordonContent *result, GError **error)
{
    return cordon_merge(base, host, guest, merge_lines, outcome, result, error);
}

gboolean cordon_review_merge_for_host(const CordonContent *base, const CordonContent *host,
                                      const CordonContent *guest, CordonMerge *outcome,
                                      CordonContent *result, GError **error)
{
    return cordon_merge(base, host, guest, prefer_host_lines, outcome, result, error);
}
