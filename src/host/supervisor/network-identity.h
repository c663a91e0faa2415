/* What a guest remembers about its gateway, and so must outlast it: the CA and the placeholders. */
#pragma once

#include <glib.h>
#include <jansson.h>

/*
 * Loads or makes the identity kept in @folder. @authority is the CA to adopt if there is none.
 * Each name in @values gets a placeholder. Returns: {"certificate", "key", "placeholders"}.
 */
json_t *cordon_identity_load(const char *folder, json_t *authority, json_t *values, GError **error);
