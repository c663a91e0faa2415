/* Git's settings as data: what the user's git would obey, read without obeying any of it. */
#pragma once

#include <glib.h>

typedef struct {
    char *key;    /* as `git config --list` spells it: in lower case, but for a subsection */
    char *value;  /* "true" for a key that has none */
    char *file;   /* where it was read */
    gboolean own; /* from the repository's config or config.worktree, not from a file they name */
} CordonGitSetting;

/*
 * Returns: each CordonGitSetting of @git_dir (nullable), after the system's and the user's if
 * @user_config, so that a later one overrides. Includes are followed. A pipe or device is empty.
 */
GPtrArray *cordon_git_config_load(const char *git_dir, gboolean user_config, GError **error);
/* The same for the repository's own two files alone. No git looks at the repository. */
GPtrArray *cordon_git_config_load_own(const char *git_dir, GError **error);
/* All settings, where no git may look. A conditional include is taken if @in_doubt. */
GPtrArray *cordon_git_config_load_unfollowed(const char *git_dir, gboolean in_doubt,
                                             GError **error);
/* Returns: the folder that has the config, hooks and objects of @git_dir. */
char *cordon_git_common_dir(const char *git_dir);

/* Returns: (transfer none) (nullable): the last value of @key. */
const char *cordon_git_config_get(const GPtrArray *settings, const char *key);
gboolean cordon_git_config_is_true(const char *value);
/* Returns: the file that the setting @value names, from @folder if it is relative. */
char *cordon_git_config_path(const char *value, const char *folder);
/* Returns: the file that core.excludesFile names, or the default one. It need not exist. */
char *cordon_git_config_excludes(const GPtrArray *settings, const char *work_tree);
/* Returns: the file @name in the user's folder for git, such as ~/.config/git/ignore. */
char *cordon_git_config_user_file(const char *name);

/* Adds a setting to the text of a config file. */
void cordon_git_config_append(GString *config, const char *key, const char *value);
