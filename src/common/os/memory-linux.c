#include "os/os-private.h"

#include <glib.h>
#include <sys/mman.h>

bool cordon_os_has_memory_files(void)
{
    return true;
}

int cordon_os_memory_file(void)
{
    return memfd_create("cordon", MFD_CLOEXEC | MFD_ALLOW_SEALING);
}

int cordon_os_fixed_file(const void *bytes, size_t size)
{
    const int seals = F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE;
    int fd = cordon_os_fill(cordon_os_memory_file(), bytes, size);

    return fd >= 0 && fcntl(fd, F_ADD_SEALS, seals) == 0 ? fd : cordon_os_abandon(fd);
}

int cordon_os_named_file(CordonOsNamedFile *file, const void *bytes, size_t size, int number)
{
    if ((file->fd = cordon_os_fixed_file(bytes, size)) < 0)
        return -1;
    file->path = g_strdup_printf("/proc/self/fd/%d", number);
    return 0;
}

void cordon_os_named_file_clear(CordonOsNamedFile *file)
{
    if (file->path != NULL)
        close(file->fd);
    g_clear_pointer(&file->path, g_free);
}
