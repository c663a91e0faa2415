/* Shared by the files behind git/git.h and git/config.h. */
#pragma once

#include "git/config.h"
#include "git/git.h"

/* Runs git with @view (nullable) as its common folder and @config as all of the user's settings. */
gboolean cordon_git_exec(const CordonGit *git, const char *view, const char *config,
                         const char *const *args, GBytes *input, gsize limit, CordonOutput *output,
                         GError **error);

/* Returns: the folder that stands in for that one, made if need be. */
char *cordon_git_view(const char *git_dir, GError **error);
/* Returns: a config file's text, with those of @settings that git may have. */
char *cordon_git_view_config(const GPtrArray *settings, const CordonGit *git);
