/* Letting a job of cordon-intake look at a project, and run git there. */
#pragma once

#include "git/repository.h"
#include "review/job.h"

/*
 * Lends @project for reading, with its own repository and each nested one at or above one of
 * @paths (char *, relative to the project). The job must also be given a folder to write.
 *
 * It may ask about any other repository in the project, but git will not run in that one.
 */
gboolean cordon_lend_project(CordonJob *job, const char *project, const GPtrArray *paths,
                             GError **error);

/* For a job that commits in @repository: the argument "identity", with variables for git. */
void cordon_lend_identity(CordonJob *job, const CordonRepository *repository);
