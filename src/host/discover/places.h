/* Where a repository's data lie, for whoever must let a confined git read them. */
#pragma once

#include "git/project.h"

/* Returns: the folders and files that git reads in @project, which must be followed. */
GPtrArray *cordon_project_list_places(const CordonProject *project);
/* Returns: the files there that git would do without, saying nothing, if it could not read them. */
GStrv cordon_project_list_needed(const CordonProject *project);
