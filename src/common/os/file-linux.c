#include "os/os-private.h"

#include <errno.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int cordon_os_open_beneath(int dir, const char *path, int flags, mode_t mode)
{
    struct open_how how = {
        .flags = flags | O_CLOEXEC,
        .mode = flags & O_CREAT ? mode : 0,
        .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS,
    };
    int fd = (int)TEMP_FAILURE_RETRY(syscall(SYS_openat2, dir, path, &how, sizeof how));

    /* A confined program may not make that call. */
    return fd < 0 && errno == ENOSYS ? cordon_os_walk_beneath(dir, path, flags, mode) : fd;
}

ssize_t cordon_os_read_link(int link, char *target, size_t size)
{
    return readlinkat(link, "", target, size);
}

int cordon_os_create_copy(int from, const char *path, bool *cloned)
{
    int to = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    *cloned = to >= 0 && ioctl(to, FICLONE, from) == 0;
    return to;
}

ssize_t cordon_os_copy_range(int from, off_t offset, size_t size, int to)
{
    ssize_t count = copy_file_range(from, &offset, to, NULL, size, 0);

    /* The kernel declines pipes, sockets and most pairs of file systems. */
    return count >= 0 ? count : cordon_os_copy_by_hand(from, offset, size, to);
}

int cordon_os_exchange(const char *one, const char *other)
{
    return renameat2(AT_FDCWD, one, AT_FDCWD, other, RENAME_EXCHANGE);
}

int cordon_os_sync(int fd)
{
    return fsync(fd);
}

int cordon_os_sync_data(int fd)
{
    return fdatasync(fd);
}

int cordon_os_sync_file_system(int fd)
{
    return syncfs(fd);
}

/* Such a file gets no read lease. A writer that comes just then raises a signal: a harmless one. */
bool cordon_os_is_being_written(int fd)
{
    if (fcntl(fd, F_SETSIG, SIGURG) < 0)
        return false;
    if (fcntl(fd, F_SETLEASE, F_RDLCK) < 0)
        return errno == EAGAIN;
    fcntl(fd, F_SETLEASE, F_UNLCK);
    return false;
}

struct timespec cordon_os_atime(const struct stat *status)
{
    return status->st_atim;
}

struct timespec cordon_os_mtime(const struct stat *status)
{
    return status->st_mtim;
}

struct timespec cordon_os_ctime(const struct stat *status)
{
    return status->st_ctim;
}
