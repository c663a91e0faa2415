/* Text for the user's terminal. Callers free every string result. */
#pragma once

#include <glib.h>

/* Whether a character moves the cursor, reorders text or cannot be seen. */
gboolean cordon_text_is_hidden(gunichar character);

/* Appends bytes with those characters and invalid UTF-8 spelled out, but for the ASCII in keep. */
void cordon_text_append_escaped(GString *to, const char *bytes, gsize size, const char *keep);

/* One safe line. Escaping twice changes nothing. */
char *cordon_text_escape(const char *bytes);

/* "1.5 MiB" */
char *cordon_text_size(guint64 bytes);

/* The ending for a count: "" or "s". */
const char *cordon_text_plural(guint64 count);

/* The candidate that word is most likely a mistyping of, or NULL. */
const char *cordon_text_nearest(const char *word, const char *const *candidates);

/* Insertions, deletions, substitutions and swaps of neighbours that turn a into b. */
guint cordon_text_distance(const char *a, const char *b);
