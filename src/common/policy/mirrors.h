/* Where the user's package tools fetch from. A project's own settings are never read. */
#pragma once

#include <glib.h>

/*
 * @tool is "apt", "npm", "pip", "cargo" or "go".
 * Returns: (transfer full): URLs as configured, the main one first; they may hold credentials.
 */
char **cordon_mirrors_find(const char *tool);
