/*
 * Shared memory cannot be read or written like a file on macOS, so these are temporary files. And
 * opening /dev/fd/N there only duplicates N, so a second reader would start at the end.
 */
#include "os/os-private.h"

#include <glib.h>
#include <stdlib.h>

static int create(char **path)
{
    g_autofree char *folder = cordon_os_temporary_folder();

    *path = g_build_filename(folder, "cordon-XXXXXX", NULL);

    int fd = mkostemp(*path, O_CLOEXEC);
    if (fd < 0)
        g_clear_pointer(path, g_free);
    return fd;
}

static void remove_name(char **path)
{
    int cause = errno;

    if (*path != NULL)
        unlink(*path);
    g_clear_pointer(path, g_free);
    errno = cause;
}

bool cordon_os_has_memory_files(void)
{
    return false;
}

int cordon_os_memory_file(void)
{
    char *path;
    int fd = create(&path);

    remove_name(&path);
    return fd;
}

int cordon_os_fixed_file(const void *bytes, size_t size)
{
    char *path;
    int writer = create(&path);
    int reader = writer < 0 ? -1 : open(path, O_RDONLY | O_CLOEXEC);

    remove_name(&path);
    if (reader < 0)
        return cordon_os_abandon(writer);
    if (cordon_os_fill(writer, bytes, size) < 0)
        return cordon_os_abandon(reader);
    close(writer);
    return reader;
}

int cordon_os_named_file(CordonOsNamedFile *file, const void *bytes, size_t size,
                         int number G_GNUC_UNUSED)
{
    int fd = cordon_os_fill(create(&file->path), bytes, size);

    file->fd = -1;
    if (fd >= 0)
        return close(fd);
    remove_name(&file->path);
    return -1;
}

void cordon_os_named_file_clear(CordonOsNamedFile *file)
{
    remove_name(&file->path);
}
