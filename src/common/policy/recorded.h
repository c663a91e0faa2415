/* The registries that tools use when nothing is configured, noted as the default image is built. */
#pragma once

#include <glib.h>

/* @tool is "apt", "npm", "yarn" or "maven". Returns: URLs, perhaps none; NULL with no image yet. */
GStrv cordon_recorded_registries(const char *tool);
