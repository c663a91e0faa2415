/*
 * Preloaded only into a QEMU that maps a template's memory. QEMU takes that only as a path, and
 * opens it for writing; this hands it a read-only descriptor instead. From version 8.2 it can be
 * told to open it for reading, but then refuses to give back the pages that the guest frees.
 *
 * Nothing here protects the template; the descriptor's mode and the jail do. Without this library
 * QEMU finds no such path and does not start.
 */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE

#include "messages/jail.h"

#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

#define SMALL_PAGE_BYTES ((size_t)32 << 20)

static int memory_copy = -1;

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names */
EXPORT int open64(const char *path, int flags, ...)
{
    mode_t mode = 0;

    if (strcmp(path, CORDON_JAIL_MEMORY_PATH) == 0) {
        memory_copy = fcntl(CORDON_JAIL_FD_MEMORY, F_DUPFD_CLOEXEC, 0);
        return memory_copy;
    }
    if ((flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE) {
        va_list rest;

        va_start(rest, flags);
        mode = va_arg(rest, mode_t);
        va_end(rest);
    }
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

/* What a fortified build calls when it gives no mode. */
EXPORT int __open64_2(const char *path, int flags) /* NOLINT: the name is libc's */
{
    return open64(path, flags, 0);
}

/*
 * QEMU gives freed guest pages back by punching a hole in the file and then dropping its private
 * copies. Reporting success for the first step lets it go on to the second.
 */
EXPORT int fallocate64(int fd, int mode, off64_t offset, off64_t length)
{
    if (fd == memory_copy)
        return 0;
    return (int)syscall(SYS_fallocate, fd, mode, offset, length);
}

/*
 * QEMU asks for huge pages in its code cache and in every small ROM. A short run or an idle guest
 * only pays for clearing and holding them, so the start of each such area keeps small pages.
 */
EXPORT int madvise(void *start, size_t length, int advice)
{
    if (advice != MADV_HUGEPAGE)
        return (int)syscall(SYS_madvise, start, length, advice);
    if (length <= SMALL_PAGE_BYTES)
        return (int)syscall(SYS_madvise, start, length, MADV_NOHUGEPAGE);
    syscall(SYS_madvise, start, length, MADV_HUGEPAGE);
    return (int)syscall(SYS_madvise, start, SMALL_PAGE_BYTES, MADV_NOHUGEPAGE);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
