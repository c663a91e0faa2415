/* JSON as editors write it: with comments, trailing commas and perhaps a byte order mark. */
#pragma once

#include "base/json.h"

/*
 * Returns: the object in @bytes, or an empty one if they hold only comments and space. Of a
 * repeated key the last wins. @name stands before the line and column in an error.
 */
json_t *cordon_jsonc_parse(const char *name, GBytes *bytes, GError **error);
