/* Paths relative to a project, as strings of any bytes. Nothing here touches the disk. */
#pragma once

#include "base/globs.h"

#define CORDON_CHANGE_DEPTH_MAX 128

/* Whether @path is relative and in its shortest form: no "..", no "." and no empty name. */
gboolean cordon_change_path_is_plain(const char *path);
/* Refuses what may not be written beneath a project: also ".git" in any spelling, and excess. */
gboolean cordon_change_path_check(const char *path, GError **error);
/* Whether some name in @path is ".git", in any spelling. */
gboolean cordon_change_path_enters_git(const char *path);

/* The spelling shared by all that some file system or tool takes for the same path. */
char *cordon_change_path_fold(const char *path);
/* Returns: the folder of @path, "" at the top. */
char *cordon_change_path_parent(const char *path);
/* Shortens @path to its folder. Returns: FALSE if it was "" already. */
gboolean cordon_change_path_ascend(char *path);
const char *cordon_change_path_name(const char *path);
char *cordon_change_path_join(const char *folder, const char *name);
/*
 * Returns: @globs (nullable), as --approve and --skip take them. They are gitignore patterns
 * with a "/" implied before each that does not start with "*".
 */
CordonGlobs *cordon_change_globs_new(const char *const *globs);

/* A set, or a map, that owns its string keys. */
GHashTable *cordon_change_path_table(GDestroyNotify free_value);
