/*
 * Having cordon-intake do one job on a guest's bytes. It gets the descriptors and paths that are
 * named here and nothing else, and what it hands back is as hostile as what it read.
 */
#pragma once

#include "base/message.h"
#include "messages/intake.h"

typedef struct CordonJob CordonJob;

/* Takes @arguments. confined/intake/main.c lists the jobs. */
CordonJob *cordon_job_new(const char *name, json_t *arguments);
void cordon_job_free(CordonJob *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonJob, cordon_job_free)

/* Returns: (transfer none): its arguments, to add to. */
json_t *cordon_job_arguments(CordonJob *job);

/*
 * Borrows @fd until the job has run. The job finds them in the order given. One that is given
 * paths must get no folder, and no file that it may only read: under bubblewrap it could climb out
 * of the first, and open the second again for writing.
 */
void cordon_job_pass(CordonJob *job, int fd);
/* A file or a tree, by absolute path. One that is missing is passed over. */
void cordon_job_may_read(CordonJob *job, const char *path);
/* The one folder that it may write. Anything can be in there afterwards: links and pipes too. */
void cordon_job_may_write(CordonJob *job, const char *folder);
/* Git is confined just as the job is. */
gboolean cordon_job_may_run_git(CordonJob *job, GError **error);

/*
 * Checks a question, and answers it in @answer, which is sent and cleared afterwards. Failing
 * ends the job with that error.
 */
typedef gboolean (*CordonJobFunc)(CordonMessage *question, CordonMessage *answer, gpointer data,
                                  GError **error);
void cordon_job_may_ask(CordonJob *job, CordonJobFunc func, gpointer data);
/* Gives the questions named @topic to @func instead. The job frees @data with @destroy. */
void cordon_job_may_ask_for(CordonJob *job, const char *topic, CordonJobFunc func, gpointer data,
                            GDestroyNotify destroy);

/* Returns: the job's result, yet to be checked. By then all its processes are gone. */
json_t *cordon_job_run(CordonJob *job, GError **error);
