/* Finding private keys and tokens in text, by the patterns of data/tokens.txt. */
#pragma once

#include <glib.h>

typedef struct CordonScanner CordonScanner;

CordonScanner *cordon_scanner_load(GError **error);
void cordon_scanner_free(CordonScanner *scanner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonScanner, cordon_scanner_free)

/* Returns: a digest of the patterns. */
const char *cordon_scanner_edition(const CordonScanner *scanner);

/* Returns: (nullable): what a file of these bytes holds, such as "a private key". */
const char *cordon_scanner_find(CordonScanner *scanner, const char *bytes, gsize size);
/* The same for the text @now, passing over each secret that @old has too. */
const char *cordon_scanner_find_new(CordonScanner *scanner, GBytes *now, GBytes *old);
/* As cordon_scanner_find(), for up to @size bytes at @offset in @fd. FALSE sets errno. */
gboolean cordon_scanner_read(CordonScanner *scanner, int fd, guint64 offset, guint64 size,
                             const char **found);
