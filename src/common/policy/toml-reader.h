/* The one way into toml++, since Debian has no TOML library for C. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Returns: the document as JSON, with dates as strings; or NULL, and the @line that is not TOML. */
char *cordon_toml_to_json(const char *bytes, gsize size, guint *line);

G_END_DECLS
