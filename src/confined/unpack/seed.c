/*
 * The seed: a root that is just enough to run mmdebstrap, and a pool of all that it installs. The
 * packages in the pool are decompressed here, where no processor is emulated.
 */
#include "unpack/deb.h"

#include <sys/stat.h>

#include "base/process.h"

static const CordonErofsStat plain_file = { .mode = S_IFREG | 0644 };

static gboolean extract(CordonArchive *tar, struct archive_entry *entry, const char *path,
                        void *disk, GError **error)
{
    return cordon_flatten_entry(disk, tar, entry, path, error);
}

gboolean cordon_seed_add_tool(const CordonSeed *seed, const CordonDeb *deb, GError **error)
{
    return cordon_deb_walk(deb, extract, seed->disk, error);
}

/* Its stanza, less what described the file as the mirror has it. */
static void append_stanza(GString *index, const CordonPackage *package)
{
    g_auto(GStrv) lines = g_strsplit(package->stanza, "\n", -1);

    for (char **line = lines; *line != NULL; line++) {
        g_autofree char *field = g_strndup(*line, strcspn(*line, ":"));

        if (**line != '\0' &&
            !g_strv_contains(CORDON_STRV("Filename", "Size", "MD5sum", "SHA1", "SHA256", "SHA512"),
                             field))
            g_string_append_printf(index, "%s\n", *line);
    }
}

gboolean cordon_seed_add_to_pool(const CordonSeed *seed, const CordonPackage *package,
                                 const CordonDeb *deb, GError **error)
{
    g_autofree char *path = g_strdup_printf(CORDON_DEBIAN_POOL "/%s.deb", package->name);
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);

    if (!cordon_erofs_add(seed->disk, path, &plain_file, error))
        return FALSE;

    guint64 start = cordon_erofs_tell(seed->disk);
    if (!cordon_deb_write(deb, seed->disk, sum, error))
        return FALSE;
    append_stanza(seed->index, package);
    g_string_append_printf(
        seed->index, "Filename: ./%s.deb\nSize: %" G_GUINT64_FORMAT "\nSHA256: %s\n\n",
        package->name, cordon_erofs_tell(seed->disk) - start, g_checksum_get_string(sum));
    return TRUE;
}

static gboolean add_text(const CordonSeed *seed, const char *path, const char *text, GError **error)
{
    return cordon_erofs_add(seed->disk, path, &plain_file, error) &&
           cordon_erofs_write(seed->disk, text, strlen(text), error);
}

/* mmdebstrap takes the essential packages only from the suite that it builds. apt wants a date. */
gboolean cordon_seed_finish(const CordonSeed *seed, GError **error)
{
    g_autofree char *digest =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, seed->index->str, -1);
    g_autofree char *release =
        g_strdup_printf("Codename: " CORDON_DEBIAN_SUITE "\nDate: Sat, 01 Jan 2000 00:00:00 UTC\n"
                        "SHA256:\n %s %zu Packages\n",
                        digest, seed->index->len);

    return add_text(seed, CORDON_DEBIAN_POOL "/Packages", seed->index->str, error) &&
           add_text(seed, CORDON_DEBIAN_POOL "/Release", release, error) &&
           cordon_erofs_finish(seed->disk, error);
}
