/* The files that an agent keeps on the host. */
#pragma once

#include "agent/profile.h"
#include "base/json.h"

/* Returns: where the host has @path of the home folder, going by the profile's `moved`. */
char *cordon_user_path(const CordonProfile *profile, const char *path);

/*
 * Returns: the settings in the host's file at @path, which is TOML or YAML if it is named so, and
 * otherwise JSON with comments. They are an object, and may hold keys. The code is
 * CORDON_ERROR_NOT_FOUND if there is no such file.
 */
json_t *cordon_user_file_load(const char *path, GError **error);

/* The same for @path of the home folder. */
json_t *cordon_user_settings(const CordonProfile *profile, const char *path, GError **error);

/* Returns: what the user's settings have under the first of the `models` in `files`, or NULL. */
char *cordon_user_model(const CordonProfile *profile);
