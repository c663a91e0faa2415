/* Making what git is shown. A failure is kept as the view's fault, for whoever runs git there. */
#pragma once

#include "git/git.h"

/* A repository of the user's. */
CordonGitView cordon_view_of_repository(const char *git_dir, const char *root);
/* One that cordon made, and whose config git may therefore read. */
CordonGitView cordon_view_of_own(const char *git_dir, const char *root);
/* An empty one for the folder @root, with the ignore rules of @unfollowed_dir (nullable). */
CordonGitView cordon_view_of_folder(const char *root, const char *unfollowed_dir);

/* Returns: the empty repository that all such views share. */
char *cordon_view_make_empty(GError **error);
