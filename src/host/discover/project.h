/* Finding a project and its repository, without believing what the folder says about either. */
#pragma once

#include "git/project.h"

/*
 * Returns: the root of the work tree around @folder (NULL: the current folder), else the folder
 * itself. A home folder, or anything above one, is refused.
 */
char *cordon_project_find_root(const char *folder, GError **error);

/* A CordonProjectOpener. Looks at the .git in @root, if any, and at the user's settings. */
CordonProject *cordon_project_open(const char *root, GError **error);

/* Whether @folder, which has no links in it, is a home folder or lies above one. */
gboolean cordon_project_holds_home(const char *folder);

/* Records that the user agrees to follow .git to @project->unfollowed. */
gboolean cordon_project_follow(const CordonProject *project, GError **error);
