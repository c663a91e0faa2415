/* A job of cordon-intake on a change set that the host already has. It may read the set. */
#pragma once

#include "changes/changes.h"
#include "review/job.h"
#include "review/scratch.h"

typedef struct {
    CordonJob *job;
    CordonScratch *scratch; /* the job's to write */
    int output;             /* its first descriptor */
    json_t *result;         /* once it has run */
} CordonSetJob;

/* Takes @arguments (nullable). The job gets no sight of the project unless that is lent. */
CordonSetJob *cordon_set_job_new(const char *name, const CordonChanges *changes, json_t *arguments,
                                 GError **error);
/* The same, with the project lent, and each repository in it that @changes has work for. */
CordonSetJob *cordon_set_job_new_in_project(const char *name, const CordonChanges *changes,
                                            json_t *arguments, GError **error);
void cordon_set_job_free(CordonSetJob *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonSetJob, cordon_set_job_free)

/* Returns: (transfer container): the paths of the set's files and repositories. */
GPtrArray *cordon_set_job_paths(const CordonChanges *changes);

/* Runs @job, which is NULL after a failure. Returns: its mapped output, of at most @limit bytes. */
GBytes *cordon_set_job_run(CordonSetJob *job, guint64 limit, GError **error);
/* The same where the output is a byte for each of @count things, and any but 0 means yes. */
GBytes *cordon_set_job_ask(CordonSetJob *job, gsize count, GError **error);
