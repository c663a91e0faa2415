/* Finding a project and its repository, without believing what the folder says about either. */
#pragma once

#include "git/project.h"

/*
 * Returns: the root of the work tree around @folder (NULL: the current folder), else the folder
 * itself. A home folder, or anything above one, is refused.
 */
char *cordon_project_find_root(const char *folder, GError **error);

/* Records that the user agrees to follow .git to @project->unfollowed. */
gboolean cordon_project_follow(const CordonProject *project, GError **error);
