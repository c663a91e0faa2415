/* Git's settings as data, a file at a time: read without obeying any of them. */
#pragma once

#include "git/git.h"

typedef struct {
    char *key;    /* as `git config --list` spells it: in lower case, but for a subsection */
    char *value;  /* "true" for a key that has none */
    char *file;   /* where it was read */
    gboolean own; /* from the repository's config or config.worktree, not from a file they name */
} CordonGitSetting;

/* Returns: an empty array of CordonGitSetting. */
GPtrArray *cordon_git_config_new(void);
void cordon_git_config_add(GPtrArray *settings, const CordonGitSetting *setting);
/* Adds those in @file, but not what it includes. A pipe or device is empty. */
gboolean cordon_git_config_parse(const char *file, gboolean own, GPtrArray *settings,
                                 GError **error);
/* Returns: those in the repository's own two files. No git looks at the repository. */
GPtrArray *cordon_git_config_load_own(const char *git_dir, GError **error);

/*
 * Returns: @text as "KEY\nVALUE\0" records, or with a @view all that git finds there. Answers
 * are remembered by @text, so it must hold all that one depends on.
 */
GBytes *cordon_git_config_list(const GString *text, const CordonGitView *view, GError **error);

/* Returns: (transfer none) (nullable): the last value of @key. */
const char *cordon_git_config_get(const GPtrArray *settings, const char *key);
gboolean cordon_git_config_is_true(const char *value);
/* Returns: the file that the setting @value names, from @folder if it is relative. */
char *cordon_git_config_path(const char *value, const char *folder);
/* Returns: the file that core.excludesFile names, or the default one. It need not exist. */
char *cordon_git_config_excludes(const GPtrArray *settings, const char *work_tree);
/* Returns: the file @name in the user's folder for git, such as ~/.config/git/ignore. */
char *cordon_git_config_user_file(const char *name);
/* Returns: the file @name in the system's folder for git, such as /etc/gitconfig. */
char *cordon_git_config_system_file(const char *name);

/* Adds a setting to the text of a config file. */
void cordon_git_config_append(GString *config, const char *key, const char *value);
