/* Stored JSON files, and the small conveniences that jansson lacks. */
#pragma once

#include <glib.h>
#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Loads an object, refusing a "version" above the given one. A missing file is NOT_FOUND. */
json_t *cordon_json_load(const char *path, int version, GError **error);

/* Sets "version" in the object and replaces the file in one step. */
gboolean cordon_json_save(const char *path, json_t *object, int version, GError **error);

/* Returns: @json as a cordon_memory_file(), for another process to read; or -1. */
int cordon_json_memory_file(const json_t *json);
/* Returns: (nullable): what such a @file holds. It is from the host, which has bounded it. */
json_t *cordon_json_read_memory_file(int file);

/* A member, or NULL, 0 or FALSE when it is missing or of another type. */
const char *cordon_json_string(const json_t *object, const char *key);
gint64 cordon_json_int(const json_t *object, const char *key);
gboolean cordon_json_bool(const json_t *object, const char *key);

/*
 * File names and arguments need not be UTF-8, but JSON strings must. These two write a byte that
 * is not valid UTF-8 as \xNN and a backslash as \\, and read that back. NULL maps to JSON null.
 */
json_t *cordon_json_from_bytes(const char *bytes);
char *cordon_json_to_bytes(const json_t *string);

/* The same for arrays of them. A NULL or missing array is an empty one. */
json_t *cordon_json_from_strv(const char *const *strings);
char **cordon_json_to_strv(const json_t *array);
