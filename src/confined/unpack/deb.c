/* A package is an ar archive of a version, control.tar and data.tar. */
#include "unpack/deb.h"

#include "base/error.h"

#define FORMAT "2.0\n"

enum {
    CHUNK = 1024 * 1024
};

static CordonSlice *part_for(CordonDeb *deb, const char *member)
{
    if (g_str_has_prefix(member, "control.tar"))
        return &deb->control;
    return g_str_has_prefix(member, "data.tar") ? &deb->data : NULL;
}

gboolean cordon_deb_open(const CordonSlice *file, CordonSlice *spool, CordonDeb *deb,
                         GError **error)
{
    g_autoptr(CordonArchive) ar = cordon_slice_open(file, archive_read_support_format_ar, error);
    struct archive_entry *entry;

    *deb = (CordonDeb){ 0 };
    while (ar != NULL && cordon_tar_next(ar, &entry, error)) {
        if (entry == NULL)
            return (deb->control.size > 0 && deb->data.size > 0) ||
                   cordon_fail(error, "it is not a Debian package");

        CordonSlice packed, *part = part_for(deb, archive_entry_pathname(entry));
        if (part != NULL && (!cordon_spool_entry(spool, ar, &packed, error) ||
                             !cordon_spool_decompress(spool, &packed, part, error)))
            break;
    }
    return FALSE;
}

gboolean cordon_deb_walk(const CordonDeb *deb, CordonDebVisit visit, void *data, GError **error)
{
    g_autoptr(CordonArchive) tar = cordon_tar_open_slice(&deb->data, error);
    struct archive_entry *entry;

    while (tar != NULL && cordon_tar_next(tar, &entry, error)) {
        if (entry == NULL)
            return TRUE;

        g_autofree char *path = cordon_flatten_path(archive_entry_pathname(entry), error);
        if (path == NULL || !visit(tar, entry, path, data, error))
            break;
    }
    return FALSE;
}

typedef struct {
    CordonErofs *disk;
    GChecksum *sum;
} Writer;

static gboolean put(const Writer *to, const char *bytes, gsize size, GError **error)
{
    g_checksum_update(to->sum, (const guchar *)bytes, (gssize)size);
    return cordon_erofs_write(to->disk, bytes, size, error);
}

static gboolean put_header(const Writer *to, const char *name, guint64 size, GError **error)
{
    g_autofree char *header = g_strdup_printf("%-16s%-12d%-6d%-6d%-8o%-10" G_GUINT64_FORMAT "`\n",
                                              name, 0, 0, 0, 0644, size);

    return put(to, header, strlen(header), error);
}

static gboolean put_member(const Writer *to, const char *name, const CordonSlice *member,
                           GError **error)
{
    if (!put_header(to, name, member->size, error))
        return FALSE;
    for (guint64 done = 0; done < member->size; done += CHUNK) {
        const CordonSlice part = { member->fd, member->offset + done,
                                   MIN(member->size - done, CHUNK) };
        g_autofree char *bytes = cordon_slice_read(&part, error);

        if (bytes == NULL || !put(to, bytes, part.size, error))
            return FALSE;
    }
    return put(to, "\n", member->size % 2, error);
}

gboolean cordon_deb_write(const CordonDeb *deb, CordonErofs *disk, GChecksum *sum, GError **error)
{
    static const char magic[] = "!<arch>\n";
    const Writer to = { disk, sum };

    return put(&to, magic, strlen(magic), error) &&
           put_header(&to, "debian-binary", strlen(FORMAT), error) &&
           put(&to, FORMAT, strlen(FORMAT), error) &&
           put_member(&to, "control.tar", &deb->control, error) &&
           put_member(&to, "data.tar", &deb->data, error);
}
