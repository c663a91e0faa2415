/* Finds a settings file under the names that people give it. */
#pragma once

#include "policy/yaml.h"

/*
 * Looks in @folder for STEM.yaml or STEM.yml, in any letter case, and sets @path to it or to NULL.
 * Two such files are an error. So is one that was plainly meant as it, such as STEM.yaml.txt or
 * one of the lower-case @strays (nullable).
 */
gboolean cordon_settings_locate(const char *folder, const char *stem, const char *const *strays,
                                char **path, GError **error);

/* The same for a project's cordon.yaml. */
gboolean cordon_settings_locate_project(const char *project, char **path, GError **error);
/* The same for a cordon.yaml in @top that concerns @folder, which is @top or lies beneath. */
gboolean cordon_settings_locate_outer(const char *top, const char *folder, char **path,
                                      GError **error);

/* Sets @config to the user's config.yaml, if there is one. */
gboolean cordon_settings_load_user(CordonYaml **config, GError **error);

/* Returns: (nullable): the current folder's path from @project, if it lies beneath. */
char *cordon_settings_subfolder(const char *project);
