#include "review/set-job.h"

#include "base/bytes.h"
#include "base/file.h"
#include "changes/manifest.h"
#include "changes/worktree.h"
#include "review/lend.h"

CordonSetJob *cordon_set_job_new(const char *name, const CordonChanges *changes, json_t *arguments,
                                 GError **error)
{
    g_autoptr(CordonSetJob) job = g_new(CordonSetJob, 1);

    *job = (CordonSetJob){ cordon_job_new(name, arguments), cordon_scratch_new(error), -1 };
    if (job->scratch == NULL || (job->output = cordon_scratch_file(job->scratch, error)) < 0 ||
        !cordon_job_may_run_git(job->job, error))
        return NULL;
    json_object_update_new(cordon_job_arguments(job->job),
                           json_pack("{so so}", "set", cordon_manifest_new(changes), "set_folder",
                                     cordon_json_from_bytes(changes->folder)));
    cordon_job_may_read(job->job, changes->folder);
    cordon_job_may_write(job->job, job->scratch->folder);
    cordon_job_pass(job->job, job->output);
    return g_steal_pointer(&job);
}

GPtrArray *cordon_set_job_paths(const CordonChanges *changes)
{
    GPtrArray *paths = g_ptr_array_new();

    for (guint i = 0; i < changes->files->len; i++)
        g_ptr_array_add(paths, ((CordonChange *)changes->files->pdata[i])->path);
    for (guint i = 0; i < changes->repositories->len; i++)
        g_ptr_array_add(paths, ((CordonCommits *)changes->repositories->pdata[i])->path);
    return paths;
}

CordonSetJob *cordon_set_job_new_in_project(const char *name, const CordonChanges *changes,
                                            json_t *arguments, GError **error)
{
    g_autoptr(CordonSetJob) job = cordon_set_job_new(name, changes, arguments, error);
    g_autoptr(GPtrArray) paths = cordon_set_job_paths(changes);

    return job != NULL && cordon_lend_project(job->job, changes->project, paths, error)
               ? g_steal_pointer(&job)
               : NULL;
}

void cordon_set_job_free(CordonSetJob *job)
{
    cordon_job_free(job->job);
    g_clear_pointer(&job->scratch, cordon_scratch_free);
    cordon_close(&job->output);
    json_decref(job->result);
    g_free(job);
}

GBytes *cordon_set_job_run(CordonSetJob *job, guint64 limit, GError **error)
{
    if (job == NULL || (job->result = cordon_job_run(job->job, error)) == NULL)
        return NULL;

    g_autoptr(GBytes) output = cordon_bytes_map(job->output, error);
    return output != NULL && (g_bytes_get_size(output) <= limit || cordon_intake_misbehaved(error))
               ? g_steal_pointer(&output)
               : NULL;
}

GBytes *cordon_set_job_ask(CordonSetJob *job, gsize count, GError **error)
{
    g_autoptr(GBytes) output = cordon_set_job_run(job, count, error);

    return output != NULL && (g_bytes_get_size(output) == count || cordon_intake_misbehaved(error))
               ? g_steal_pointer(&output)
               : NULL;
}
