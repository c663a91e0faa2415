/* Checking that Debian signed an index, through gpgv. */
#pragma once

#include <glib.h>

/*
 * Writes to @path the text of the clear-signed @release, if a key in data/debian-keys.gpg has
 * signed exactly that.
 */
gboolean cordon_signature_verify(GBytes *release, const char *path, GError **error);
