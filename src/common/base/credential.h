/* Recognising credentials: by the name of their field, and in their usual encodings. */
#pragma once

#include <glib.h>

/* A login's token that is shorter than this would be found by chance, so it is not looked for. */
#define CORDON_TOKEN_MIN 8

/* Returns: @name in lower case, with only its letters and digits left. */
char *cordon_credential_plain_name(const char *name);
gboolean cordon_credential_is_named(const char *name);

/* Returns: @value as it is, and as it appears in a URL, a JSON string and base64. Each once. */
GStrv cordon_credential_spellings(const char *value);
