/* Paths as strings. Nothing here touches the disk. */
#pragma once

#include <glib.h>

/* Whether @path is @folder or lies beneath it. Everything lies beneath "". */
gboolean cordon_path_is_within(const char *path, const char *folder);
/* Compares two elements of an array of strings, for sorting. */
int cordon_path_compare(gconstpointer a, gconstpointer b);
/* Returns: (transfer container): the string keys of @table, in that order. */
GPtrArray *cordon_path_keys(GHashTable *table);
