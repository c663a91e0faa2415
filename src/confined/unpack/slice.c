/* Slices of files, and libarchive reading from them. */
#include "unpack/unpack.h"

#include <errno.h>
#include <unistd.h>

#include "base/error.h"

enum {
    CHUNK = 256 * 1024,
    JSON_MAX = 8 * 1024 * 1024,
    READ_MAX = 512 * 1024 * 1024
};

typedef struct {
    CordonSlice left;
    guint8 chunk[CHUNK];
} Cursor;

/* Returns: how many bytes were moved from the front of @left into @buffer; 0 at its end. */
static gssize take(CordonSlice *left, void *buffer, gsize size)
{
    if (left->size == 0)
        return 0;
    gssize count = pread(left->fd, buffer, MIN(size, left->size), (off_t)left->offset);
    if (count == 0)
        errno = ENODATA;
    if (count <= 0)
        return -1;
    left->offset += (gsize)count;
    left->size -= (gsize)count;
    return count;
}

static la_ssize_t on_read(CordonArchive *archive, void *data, const void **buffer)
{
    Cursor *cursor = data;
    gssize count = take(&cursor->left, cursor->chunk, CHUNK);

    if (count < 0)
        archive_set_error(archive, errno, "%s", g_strerror(errno));
    *buffer = cursor->chunk;
    return count;
}

static la_int64_t on_skip(G_GNUC_UNUSED CordonArchive *archive, void *data, la_int64_t request)
{
    Cursor *cursor = data;
    guint64 count = MIN((guint64)request, cursor->left.size);

    cursor->left.offset += count;
    cursor->left.size -= count;
    return (la_int64_t)count;
}

static int on_close(G_GNUC_UNUSED CordonArchive *archive, void *data)
{
    g_free(data);
    return ARCHIVE_OK;
}

static CordonArchive *reader_new(int (*support_format)(CordonArchive *))
{
    CordonArchive *archive = archive_read_new();

    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_filter_xz(archive);
    support_format(archive);
    return archive;
}

CordonArchive *cordon_slice_open(const CordonSlice *slice, int (*support_format)(CordonArchive *),
                                 GError **error)
{
    CordonArchive *archive = reader_new(support_format);
    Cursor *cursor = g_new(Cursor, 1);

    cursor->left = *slice;
    if (archive_read_open2(archive, cursor, NULL, on_read, on_skip, on_close) == ARCHIVE_OK)
        return archive;
    cordon_tar_fail(archive, error);
    archive_read_free(archive);
    return NULL;
}

CordonArchive *cordon_tar_open_slice(const CordonSlice *slice, GError **error)
{
    return cordon_slice_open(slice, archive_read_support_format_tar, error);
}

CordonArchive *cordon_tar_open_stream(int fd, GError **error)
{
    g_autoptr(CordonArchive) tar = reader_new(archive_read_support_format_tar);

    if (archive_read_open_fd(tar, fd, CHUNK) != ARCHIVE_OK) {
        cordon_tar_fail(tar, error);
        return NULL;
    }
    return g_steal_pointer(&tar);
}

gboolean cordon_tar_fail(CordonArchive *tar, GError **error)
{
    const char *why = archive_error_string(tar);

    return cordon_fail(error, "the archive is truncated or damaged (%s)", why ? why : "no detail");
}

gboolean cordon_tar_next(CordonArchive *tar, struct archive_entry **entry, GError **error)
{
    int status = archive_read_next_header(tar, entry);

    if (status == ARCHIVE_EOF) {
        *entry = NULL;
        return TRUE;
    }
    /* In the C locale a name outside ASCII draws a warning and keeps its bytes, as we want. */
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
        return cordon_tar_fail(tar, error);
    if (archive_entry_pathname(*entry) == NULL)
        return cordon_fail(error, "the archive has an entry without a name");
    return TRUE;
}

static gboolean append(CordonSlice *spool, const guint8 *bytes, gsize size, GError **error)
{
    if (spool->size + size > CORDON_UNPACK_MAX)
        return cordon_fail(error, "the image unpacks to more than 64 GiB");
    while (size > 0) {
        gssize count = pwrite(spool->fd, bytes, size, (off_t)spool->size);
        if (count < 0)
            return cordon_fail_errno(error, "cannot write a temporary file");
        spool->size += (gsize)count;
        bytes += count;
        size -= (gsize)count;
    }
    return TRUE;
}

gboolean cordon_spool_text(CordonSlice *spool, const char *text, CordonSlice *copy, GError **error)
{
    *copy = (CordonSlice){ spool->fd, spool->size, strlen(text) };
    return append(spool, (const guint8 *)text, copy->size, error);
}

gboolean cordon_spool_entry(CordonSlice *spool, CordonArchive *tar, CordonSlice *copy,
                            GError **error)
{
    g_autofree guint8 *chunk = g_malloc(CHUNK);
    guint64 start = spool->size;
    la_ssize_t count;

    while ((count = archive_read_data(tar, chunk, CHUNK)) > 0) {
        if (!append(spool, chunk, (gsize)count, error))
            return FALSE;
    }
    *copy = (CordonSlice){ spool->fd, start, spool->size - start };
    return count == 0 || cordon_tar_fail(tar, error);
}

static int support_any_bytes(CordonArchive *archive)
{
    archive_read_support_format_empty(archive);
    return archive_read_support_format_raw(archive);
}

gboolean cordon_spool_decompress(CordonSlice *spool, const CordonSlice *slice, CordonSlice *copy,
                                 GError **error)
{
    g_autoptr(CordonArchive) raw = cordon_slice_open(slice, support_any_bytes, error);
    struct archive_entry *entry;

    if (raw == NULL || !cordon_tar_next(raw, &entry, error))
        return FALSE;
    return entry != NULL ? cordon_spool_entry(spool, raw, copy, error)
                         : cordon_spool_text(spool, "", copy, error);
}

gboolean cordon_slice_verify(const CordonSlice *slice, const char *digest, GError **error)
{
    gboolean is_sha512 = g_str_has_prefix(digest, "sha512:");
    if (!is_sha512 && !g_str_has_prefix(digest, "sha256:"))
        return cordon_fail(error, "\"%.80s\" is not a SHA-256 or SHA-512 digest", digest);

    g_autoptr(GChecksum) sum = g_checksum_new(is_sha512 ? G_CHECKSUM_SHA512 : G_CHECKSUM_SHA256);
    g_autofree guint8 *chunk = g_malloc(CHUNK);
    CordonSlice left = *slice;
    gssize count;

    while ((count = take(&left, chunk, CHUNK)) > 0)
        g_checksum_update(sum, chunk, count);
    if (count < 0)
        return cordon_fail_errno(error, "cannot read the image");
    if (!g_str_equal(g_checksum_get_string(sum), strchr(digest, ':') + 1))
        return cordon_fail(error, "content does not match its digest %.19s; get the image again",
                           digest);
    return TRUE;
}

char *cordon_slice_read(const CordonSlice *slice, GError **error)
{
    if (slice->size > READ_MAX) {
        cordon_fail(error, "a file that must be read whole is larger than 512 MiB");
        return NULL;
    }

    g_autofree char *bytes = g_malloc0(slice->size + 1);
    for (CordonSlice left = *slice; left.size > 0;) {
        if (take(&left, bytes + slice->size - left.size, left.size) < 0) {
            cordon_fail_errno(error, "cannot read a temporary file");
            return NULL;
        }
    }
    return g_steal_pointer(&bytes);
}

static size_t on_json_read(void *buffer, size_t size, void *data)
{
    return (size_t)take(data, buffer, size);
}

json_t *cordon_slice_parse_json(const CordonSlice *slice, GError **error)
{
    CordonSlice left = *slice;
    json_error_t problem;

    if (slice->size > JSON_MAX) {
        cordon_fail(error, "a manifest of the image is larger than 8 MiB");
        return NULL;
    }
    json_t *json = json_load_callback(on_json_read, &left, JSON_REJECT_DUPLICATES, &problem);
    if (json == NULL)
        cordon_fail(error, "a manifest of the image is not JSON (%s)", problem.text);
    return json;
}

json_t *cordon_slice_to_json(const CordonSlice *slice)
{
    return json_pack("[II]", (json_int_t)slice->offset, (json_int_t)slice->size);
}
