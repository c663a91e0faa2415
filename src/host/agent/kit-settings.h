/* The settings files of a profile's `files`: the user's own, with cordon's keys laid over them. */
#pragma once

#include "agent/kit.h"

/* Fails if a file that may have permission rules cannot be read: they would not apply. */
gboolean cordon_kit_add_settings(CordonKit *kit, GError **error);

/* Reads the project's file @name through no link. One that is missing or hidden is NOT_FOUND. */
GBytes *cordon_kit_read_project(const CordonKit *kit, const char *name, GError **error);
