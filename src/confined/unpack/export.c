/*
 * The format of `cordon image export`: a tar, compressed with zstd, of the kernel's folder and
 * the disks as they are. A manifest with the digest of each comes last, so that an archive
 * which was cut short has none.
 */
#include "unpack/unpack.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/json.h"

enum {
    EXPORT_VERSION = 1
};

json_t *cordon_export_unpack(GHashTable *bundle, CordonArch arch, GError **error)
{
    g_autoptr(json_t) manifest =
        cordon_slice_parse_json(g_hash_table_lookup(bundle, CORDON_EXPORT_MANIFEST), error);
    g_autoptr(json_t) files = json_object();
    const char *name;
    json_t *digest;
    CordonArch found;

    if (manifest == NULL)
        return NULL;
    if (json_integer_value(json_object_get(manifest, "version")) != EXPORT_VERSION) {
        cordon_fail(error, "it was exported by a newer cordon; upgrade this one");
        return NULL;
    }
    if (!cordon_arch_from_json(manifest, &found, error))
        return NULL;
    if (found != arch) {
        cordon_fail(error, "wrong architecture: the image is for %s; add --arch %s",
                    cordon_arch_name(found), cordon_arch_name(found));
        return NULL;
    }
    json_object_foreach (json_object_get(manifest, "digests"), name, digest) {
        const CordonSlice *slice = cordon_bundle_find(bundle, name, error);
        if (slice == NULL ||
            !cordon_slice_verify(slice, json_is_string(digest) ? json_string_value(digest) : "",
                                 error))
            return NULL;
        json_object_set_new(files, name, cordon_slice_to_json(slice));
    }
    return json_pack("{s:O*, s:O*, s:O}", "name", json_object_get(manifest, "name"), "env",
                     json_object_get(manifest, "env"), "files", files);
}

static gboolean fail_to_write(CordonArchive *tar, GError **error)
{
    return cordon_fail(error, "cannot write the archive: %s", g_strerror(archive_errno(tar)));
}

static gboolean write_member(CordonArchive *tar, const char *name, const char *bytes, gsize size,
                             GError **error)
{
    struct archive_entry *entry = archive_entry_new();

    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, S_IFREG | 0644);
    archive_entry_set_size(entry, (la_int64_t)size);
    int status = archive_write_header(tar, entry);
    archive_entry_free(entry);
    if (status != ARCHIVE_OK)
        return fail_to_write(tar, error);
    for (gsize done = 0; done < size;) {
        la_ssize_t count = archive_write_data(tar, bytes + done, size - done);
        if (count <= 0)
            return fail_to_write(tar, error);
        done += (gsize)count;
    }
    return TRUE;
}

static gboolean write_file(CordonArchive *tar, const char *name, GMappedFile *file, json_t *digests,
                           GError **error)
{
    const char *bytes = g_mapped_file_get_contents(file);
    gsize size = g_mapped_file_get_length(file);
    g_autofree char *sum =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)bytes, size);

    json_object_set_new(digests, name, json_sprintf("sha256:%s", sum));
    return write_member(tar, name, bytes, size, error);
}

static gboolean write_all(CordonArchive *tar, json_t *manifest, char **files,
                          const GPtrArray *contents, GError **error)
{
    g_autoptr(json_t) digests = json_object();

    for (gsize i = 0; i < contents->len; i++) {
        if (!write_file(tar, files[2 * i], contents->pdata[i], digests, error))
            return FALSE;
    }
    json_object_set_new(manifest, "version", json_integer(EXPORT_VERSION));
    json_object_set(manifest, "digests", digests);

    g_autofree char *text = json_dumps(manifest, JSON_INDENT(2));
    return write_member(tar, CORDON_EXPORT_MANIFEST, text, strlen(text), error) &&
           (archive_write_close(tar) == ARCHIVE_OK || fail_to_write(tar, error));
}

gboolean cordon_export_write(int fd, json_t *manifest, char **files, const GPtrArray *contents,
                             GError **error)
{
    CordonArchive *tar = archive_write_new();

    archive_write_set_format_pax_restricted(tar);
    archive_write_add_filter_zstd(tar);
    /* Padding after the last zstd frame would make other tools report damage. */
    archive_write_set_bytes_in_last_block(tar, 1);
    gboolean ok = archive_write_open_fd(tar, fd) == ARCHIVE_OK
                      ? write_all(tar, manifest, files, contents, error)
                      : fail_to_write(tar, error);
    archive_write_free(tar);
    return ok;
}
