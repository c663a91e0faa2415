/*
 * The hold rules need the user's settings and hooks for the files and programs that they name, and
 * for nothing else. So a word that may be a credential is replaced, unless it names a file of the
 * work tree @root. The other words stay in their places.
 */
#pragma once

#include <glib.h>

char *cordon_redact_script(const char *text, const char *root);
char *cordon_redact_value(const char *key, const char *value, const char *root);
/* A key can have a URL in it. */
char *cordon_redact_key(const char *key);
