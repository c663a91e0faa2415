/* Letting a job of cordon-intake look at a project, and run git there. */
#pragma once

#include "review/job.h"

/*
 * Lends @project for reading, with its own repository and each nested one at or above one of
 * @paths (char *, relative to the project). The job must also be given a folder to write.
 */
gboolean cordon_lend_project(CordonJob *job, const char *project, const GPtrArray *paths,
                             GError **error);
