/* The ways in which people miswrite a path pattern. Nothing here touches the disk. */
#pragma once

#include <glib.h>

/* Returns: (nullable): the cause and the fix, if @pattern is most unlikely to be meant as it is. */
const char *cordon_slip_find(const char *pattern);

/* Returns: the entries that @pattern holds if it is really a list, split at @separators. */
char **cordon_slip_split(const char *pattern, const char *separators);

/* Whether one letter was added, dropped or changed, or two were swapped. */
gboolean cordon_slip_is_typo(const char *typed, const char *name);
