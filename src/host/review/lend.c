#include "review/lend.h"

gboolean cordon_lend_project(CordonJob *job, const char *project G_GNUC_UNUSED,
                             const GPtrArray *paths G_GNUC_UNUSED, GError **error)
{
    cordon_job_may_read(job, "/");
    return cordon_job_may_run_git(job, error);
}
