/* What the jail does before it confines itself. */
#pragma once

#include <glib.h>

/* @lifeline and @library (nullable) are as in main.c. Returns: the program's environment. */
GStrv cordon_cell_prepare(gboolean lifeline, const char *library, GError **error);
