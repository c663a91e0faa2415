#include "project/edits.h"

#include <string.h>

#include "base/bytes.h"
#include "base/file.h"
#include "project/shadow.h"

#define MAX_COMPARED (64 << 20)
#define SHA256_DIGITS 64

static const char *committed_blob(const CordonEntry *entry)
{
    return cordon_checkout_committed_blob(entry->checkout,
                                          cordon_checkout_path(entry->checkout, entry->path));
}

static gboolean is_blob(GBytes *bytes, const char *id)
{
    g_autoptr(GChecksum) sum =
        g_checksum_new(strlen(id) == SHA256_DIGITS ? G_CHECKSUM_SHA256 : G_CHECKSUM_SHA1);
    g_autofree char *header = g_strdup_printf("blob %zu", g_bytes_get_size(bytes));

    g_checksum_update(sum, (const guchar *)header, (gssize)strlen(header) + 1);
    g_checksum_update(sum, g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes));
    return g_str_equal(g_checksum_get_string(sum), id);
}

gboolean cordon_entry_is_as_committed(const CordonEntry *entry)
{
    const char *id = entry->tracked ? committed_blob(entry) : NULL;
    g_autoptr(GBytes) bytes =
        id ? cordon_read_beneath(entry->root, entry->path, MAX_COMPARED) : NULL;

    return bytes != NULL && is_blob(bytes, id);
}

static GBytes *read_blob(const CordonProject *project, const char *id)
{
    return cordon_packing_ask(project, CORDON_STRV("cat-file", "blob", id), NULL, NULL);
}

/* Git LFS commits a file's hash in its place. */
static gboolean points_to(GBytes *pointer, GBytes *bytes)
{
    g_autofree char *hash = cordon_bytes_sha256(bytes);

    return memmem(g_bytes_get_data(pointer, NULL), g_bytes_get_size(pointer), hash,
                  SHA256_DIGITS) != NULL;
}

const char *cordon_edits_find_in_file(CordonScanner *scanner, const CordonEntry *entry,
                                      const char *found)
{
    const char *id = committed_blob(entry);
    g_autoptr(GBytes) now = id ? cordon_read_beneath(entry->root, entry->path, MAX_COMPARED) : NULL;

    if (now == NULL)
        return found;
    if (is_blob(now, id))
        return NULL;
    g_autoptr(GBytes) old = read_blob(entry->checkout->project, id);

    if (old == NULL)
        return found;
    return points_to(old, now) ? NULL : cordon_scanner_find_new(scanner, now, old);
}

const char *cordon_edits_find_in_staged(CordonScanner *scanner, const CordonProject *shadow,
                                        const CordonStaged *staged, const char *found)
{
    g_autoptr(GBytes) now = read_blob(shadow, staged->staged);
    g_autoptr(GBytes) old = read_blob(shadow, staged->committed);

    return now && old ? cordon_scanner_find_new(scanner, now, old) : found;
}
