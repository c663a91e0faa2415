/* The settings files of a profile's `files`: the user's own, with cordon's keys laid over them. */
#pragma once

#include "agent/kit.h"

/* Fails if a file that may have permission rules cannot be read: they would not apply. */
gboolean cordon_kit_add_settings(CordonKit *kit, GError **error);

/* Returns: the project's regular file @name, unless it is hidden; else NULL. */
GBytes *cordon_kit_read_project(CordonKit *kit, const char *name);
