/* Files for a target to write to. */
#pragma once

#include <fcntl.h>
#include <glib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Small, so that a sparse entry or a compression bomb ends in a write error, not a long wait. */
enum {
    ROOM = 4 * 1024 * 1024
};

static inline int bounded_file(void)
{
    int fd = memfd_create("fuzz", MFD_ALLOW_SEALING);

    g_assert_true(fd >= 0 && ftruncate(fd, ROOM) == 0 && fcntl(fd, F_ADD_SEALS, F_SEAL_GROW) == 0);
    return fd;
}
