/* All the settings that the user's git would obey in a repository. */
#pragma once

#include "discover/settings.h"

/*
 * Returns: each CordonGitSetting of @git_dir (nullable), after the system's and the user's, so
 * that a later one overrides. Includes are followed.
 */
GPtrArray *cordon_git_config_load(const char *git_dir, GError **error);
/* The same with what any other branch would include, for a merge can switch to the guest's. */
GPtrArray *cordon_git_config_load_any_branch(const char *git_dir, GError **error);
/*
 * The same where no git may look. No condition can be judged there, and a conditional include is
 * taken if @in_doubt.
 */
GPtrArray *cordon_git_config_load_unfollowed(const char *git_dir, gboolean in_doubt,
                                             GError **error);
