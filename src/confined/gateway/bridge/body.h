/* Inside the bridge: reading and writing a request's body. */
#pragma once

#include <glib.h>
#include <jansson.h>

#define CORDON_MODEL_BODY_MAX (32u << 20)

/* How deep any walk over a body goes before it refuses. */
#define CORDON_BODY_DEPTH 96

/*
 * Parses one JSON object, refusing repeated keys and trailing bytes. With @inexact, an integer too
 * large to hold is rounded rather than refused: only for a body that is not written out again.
 *
 * JavaScript writes half a surrogate pair where it cut a string inside an emoji, which is read as
 * U+FFFD. If there was one, @as_read, unless NULL, gets the bytes that were parsed.
 */
json_t *cordon_body_parse(const char *bytes, gsize size, gboolean inexact, GBytes **as_read,
                          GError **error);
GBytes *cordon_body_write(const json_t *value);

/* Returns: @value's text, or NULL if it is no string or holds a NUL that would hide its end. */
const char *cordon_body_text(const json_t *value);

/* Whether @value is a data: URL, which makes nobody fetch anything. */
gboolean cordon_body_is_inline(const json_t *value);
