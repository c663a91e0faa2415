#include "project/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "os/os.h"

#define GUEST_USER 1000

struct CordonDisk {
    int fd;
    CordonErofs *erofs;
    CordonCatalogWriter *catalog;
    gint64 started;
};

CordonDisk *cordon_disk_new(const char *file, GError **error)
{
    unlink(file);
    int fd = open(file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (fd < 0) {
        cordon_fail_errno(error, "cannot create %s", file);
        return NULL;
    }
    CordonDisk *disk = g_new0(CordonDisk, 1);

    *disk =
        (CordonDisk){ fd, cordon_erofs_new(fd), cordon_catalog_writer_new(), g_get_real_time() };
    return disk;
}

void cordon_disk_free(CordonDisk *disk)
{
    cordon_catalog_writer_free(disk->catalog);
    cordon_erofs_free(disk->erofs);
    close(disk->fd);
    g_free(disk);
}

static gboolean add(CordonDisk *disk, const char *name, guint64 mode, struct timespec mtime,
                    GError **error)
{
    CordonErofsStat stat = { mode & (S_IFMT | 0777), GUEST_USER, GUEST_USER, mtime, 0 };

    return cordon_erofs_add(disk->erofs, name, &stat, error);
}

/* A file that was written since it was screened is screened again, now that it is copied. */
static gboolean check_copied(const CordonEntry *entry, int fd, GError **error)
{
    const char *found = NULL;
    struct stat status;

    if (entry->scanner == NULL)
        return TRUE;
    if (fstat(fd, &status) < 0)
        return cordon_fail_errno(error, "cannot read it");
    CordonStamp stamp = cordon_stamp_of(&status);

    if (!cordon_stamp_equal(&stamp, &entry->stamp) &&
        !cordon_scanner_read(entry->scanner, fd, 0, stamp.size, &found))
        return cordon_fail_errno(error, "cannot read it");
    return found == NULL || cordon_fail(error, "%s was written to it meanwhile; try again", found);
}

static gboolean add_contents(CordonDisk *disk, const CordonEntry *entry, int fd, GError **error)
{
    char target[PATH_MAX];
    struct stat status;

    if (fstat(fd, &status) < 0 || (status.st_mode & S_IFMT) != (entry->stamp.mode & S_IFMT))
        return cordon_fail(error, "it was replaced meanwhile; try again");
    CordonStamp stamp = cordon_stamp_of(&status);

    if (!add(disk, entry->name, stamp.mode, stamp.mtime, error))
        return FALSE;
    guint64 offset = cordon_erofs_tell(disk->erofs);

    if (S_ISLNK(stamp.mode)) {
        gssize length = cordon_os_read_link(fd, target, sizeof target);

        if (length < 0)
            return cordon_fail_errno(error, "cannot read the link");
        if (!cordon_erofs_write(disk->erofs, target, (gsize)length, error))
            return FALSE;
    } else if (!cordon_erofs_copy(disk->erofs, fd, stamp.size, error) ||
               !check_copied(entry, fd, error)) {
        return FALSE;
    }
    stamp.size = cordon_erofs_tell(disk->erofs) - offset;
    if (cordon_stamp_is_racy(&stamp, disk->started))
        stamp.inode = 0;
    cordon_catalog_add(disk->catalog, entry->name, &stamp, offset);
    return TRUE;
}

gboolean cordon_disk_add_entry(CordonDisk *disk, const CordonEntry *entry, GError **error)
{
    if (S_ISDIR(entry->stamp.mode)) {
        cordon_catalog_add(disk->catalog, entry->name, &entry->stamp, 0);
        return add(disk, entry->name, entry->stamp.mode, entry->stamp.mtime, error);
    }
    cordon_autofd int fd = cordon_entry_open(entry);

    if (fd < 0 && errno == ENOENT)
        return TRUE;
    if (fd < 0 ? cordon_fail_errno(error, "cannot open it") : add_contents(disk, entry, fd, error))
        return TRUE;
    g_autofree char *shown = cordon_text_escape(entry->path);

    g_prefix_error(error, "packing %s: ", shown);
    return FALSE;
}

gboolean cordon_disk_add_removal(CordonDisk *disk, const char *name, gboolean whiteout,
                                 GError **error)
{
    cordon_catalog_add(disk->catalog, name, &(CordonStamp){ 0 }, 0);
    return !whiteout || add(disk, name, S_IFCHR, (struct timespec){ 0 }, error);
}

static struct timespec start_time(const CordonDisk *disk)
{
    return (struct timespec){ .tv_sec = disk->started / G_USEC_PER_SEC };
}

static gboolean add_beneath(CordonDisk *disk, const char *folder, const char *name, guint32 mode,
                            struct timespec mtime, GError **error)
{
    g_autofree char *path = g_strconcat(folder, "/", name, NULL);

    for (char *slash = path + strlen(folder); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (cordon_erofs_mode(disk->erofs, path) == 0 &&
            !add(disk, path, S_IFDIR | 0755, start_time(disk), error))
            return FALSE;
        *slash = '/';
    }
    return add(disk, path, mode, mtime, error);
}

gboolean cordon_disk_add_folder(CordonDisk *disk, const char *folder, const char *name,
                                GError **error)
{
    return add_beneath(disk, folder, name, S_IFDIR | 0755, start_time(disk), error);
}

gboolean cordon_disk_add_as(CordonDisk *disk, const char *folder, const char *name, guint32 mode,
                            const void *bytes, gsize size, GError **error)
{
    return add_beneath(disk, folder, name, mode, start_time(disk), error) &&
           cordon_erofs_write(disk->erofs, bytes, size, error);
}

gboolean cordon_disk_add_bytes(CordonDisk *disk, const char *folder, const char *name,
                               const void *bytes, gsize size, GError **error)
{
    return cordon_disk_add_as(disk, folder, name, S_IFREG | 0644, bytes, size, error);
}

gboolean cordon_disk_add_text(CordonDisk *disk, const char *folder, const char *name,
                              const char *text, GError **error)
{
    return cordon_disk_add_bytes(disk, folder, name, text, strlen(text), error);
}

gboolean cordon_disk_add_file(CordonDisk *disk, const char *folder, const char *name, int fd,
                              GError **error)
{
    struct stat status;

    if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
        return cordon_fail(error, "the repository's %s is not a file", name);
    return add_beneath(disk, folder, name, S_IFREG | 0644, cordon_os_mtime(&status), error) &&
           cordon_erofs_copy(disk->erofs, fd, (guint64)status.st_size, error);
}

gboolean cordon_disk_finish(CordonDisk *disk, const json_t *notes, GError **error)
{
    return cordon_erofs_finish(disk->erofs, error) &&
           cordon_catalog_write(disk->catalog, disk->fd, cordon_erofs_tell(disk->erofs), notes,
                                error);
}
