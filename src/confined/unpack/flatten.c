/*
 * Tar entries into one EROFS tree, the way an overlay of the layers would look.
 *
 * A whiteout hides only what lower layers hold, wherever in its own layer it stands. So a layer
 * is read twice: for its whiteouts, then for everything else.
 */
#include "unpack/unpack.h"

#include <sys/stat.h>

#include "base/error.h"

#define WHITEOUT ".wh."
#define OPAQUE ".wh..wh..opq"

enum {
    CHUNK = 64 * 1024,
    PATH_LENGTH_MAX = 4095
};

char *cordon_flatten_path(const char *name, GError **error)
{
    if (strlen(name) > PATH_LENGTH_MAX) {
        cordon_fail(error, "the path \"%.60s...\" is too long", name);
        return NULL;
    }

    g_auto(GStrv) parts = g_strsplit(name, "/", -1);
    g_autoptr(GString) path = g_string_new(NULL);

    for (char **part = parts; *part != NULL; part++) {
        if (g_str_equal(*part, "..")) {
            cordon_fail(error, "the path \"%.100s\" has a \"..\" in it", name);
            return NULL;
        }
        if (**part != '\0' && !g_str_equal(*part, "."))
            g_string_append_printf(path, "%s%s", path->len > 0 ? "/" : "", *part);
    }
    return g_string_free(g_steal_pointer(&path), FALSE);
}

static gboolean copy_content(CordonErofs *disk, CordonArchive *tar, struct archive_entry *entry,
                             GError **error)
{
    guint8 chunk[CHUNK];
    la_ssize_t count;

    /* Checked ahead, since a sparse entry of a few bytes can stand for any size. */
    if ((guint64)archive_entry_size(entry) > CORDON_UNPACK_MAX ||
        cordon_erofs_tell(disk) + (guint64)archive_entry_size(entry) > CORDON_UNPACK_MAX)
        return cordon_fail(error, "the image unpacks to more than 64 GiB");
    while ((count = archive_read_data(tar, chunk, sizeof chunk)) > 0) {
        if (!cordon_erofs_write(disk, chunk, (gsize)count, error))
            return FALSE;
    }
    return count == 0 || cordon_tar_fail(tar, error);
}

static gboolean add_hard_link(CordonErofs *disk, const char *path, const char *name, GError **error)
{
    g_autofree char *target = cordon_flatten_path(name, error);

    return target != NULL && cordon_erofs_link(disk, path, target, error);
}

static void copy_attributes(CordonErofs *disk, struct archive_entry *entry, const char *path)
{
    const char *name;
    const void *value;
    size_t size;

    archive_entry_xattr_reset(entry);
    while (archive_entry_xattr_next(entry, &name, &value, &size) == ARCHIVE_OK)
        cordon_erofs_add_attribute(disk, path, name, value, size);
}

gboolean cordon_flatten_entry(CordonErofs *disk, CordonArchive *tar, struct archive_entry *entry,
                              const char *path, GError **error)
{
    if (archive_entry_hardlink(entry) != NULL)
        return add_hard_link(disk, path, archive_entry_hardlink(entry), error);

    const char *target = archive_entry_symlink(entry);
    const CordonErofsStat info = {
        .mode = archive_entry_mode(entry),
        .uid = (guint32)archive_entry_uid(entry),
        .gid = (guint32)archive_entry_gid(entry),
        .mtime = { archive_entry_mtime(entry), archive_entry_mtime_nsec(entry) },
        .device = archive_entry_rdev(entry),
    };

    if (S_ISLNK(info.mode) && (target == NULL || !*target || strlen(target) > PATH_LENGTH_MAX))
        return cordon_fail(error, "the link \"%.100s\" has no usable target", path);
    if (!cordon_erofs_add(disk, path, &info, error))
        return FALSE;
    copy_attributes(disk, entry, path);
    if (S_ISLNK(info.mode))
        return cordon_erofs_write(disk, target, strlen(target), error);
    return !S_ISREG(info.mode) || copy_content(disk, tar, entry, error);
}

static void apply_whiteout(CordonErofs *disk, const char *path, const char *leaf)
{
    g_autofree char *folder = g_strndup(path, (gsize)(leaf - path));
    const char *name = leaf + strlen(WHITEOUT);

    if (g_str_equal(leaf, OPAQUE)) {
        cordon_erofs_clear(disk, folder);
    } else if (*name != '\0' && !g_str_equal(name, ".") && !g_str_equal(name, "..")) {
        g_autofree char *hidden = g_strconcat(folder, name, NULL);
        cordon_erofs_remove(disk, hidden);
    }
}

static gboolean read_layer(CordonErofs *disk, const CordonSlice *layer, gboolean whiteouts,
                           GError **error)
{
    g_autoptr(CordonArchive) tar = cordon_tar_open_slice(layer, error);
    struct archive_entry *entry;

    while (tar != NULL && cordon_tar_next(tar, &entry, error)) {
        if (entry == NULL)
            return TRUE;

        g_autofree char *path = cordon_flatten_path(archive_entry_pathname(entry), error);
        if (path == NULL)
            return FALSE;

        const char *slash = strrchr(path, '/');
        const char *leaf = slash != NULL ? slash + 1 : path;
        if (g_str_has_prefix(leaf, WHITEOUT) != whiteouts)
            continue;
        if (whiteouts)
            apply_whiteout(disk, path, leaf);
        else if (!cordon_flatten_entry(disk, tar, entry, path, error))
            return FALSE;
    }
    return FALSE;
}

gboolean cordon_flatten_layer(CordonErofs *disk, const CordonSlice *layer, GError **error)
{
    return read_layer(disk, layer, TRUE, error) && read_layer(disk, layer, FALSE, error);
}
