/* Sizes and lengths of time as people type them. */
#pragma once

#include <glib.h>

/* "4096", "512M", "1.5 GiB". Units are powers of 1024, however they are spelt. */
gboolean cordon_size_parse(const char *text, guint64 *bytes, GError **error);

/* "90", "90s", "30m", "1h30m", "2d". */
gboolean cordon_duration_parse(const char *text, guint64 *seconds, GError **error);
