#include "os/os.h"

#include <errno.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <signal.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int cordon_os_open_beneath(int dir, const char *path, int flags, mode_t mode)
{
    struct open_how how = {
        .flags = flags | O_CLOEXEC,
        .mode = flags & O_CREAT ? mode : 0,
        .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS,
    };

    return (int)TEMP_FAILURE_RETRY(syscall(SYS_openat2, dir, path, &how, sizeof how));
}

int cordon_os_memory_file(void)
{
    return memfd_create("cordon", MFD_CLOEXEC | MFD_ALLOW_SEALING);
}

int cordon_os_seal(int fd)
{
    return fcntl(fd, F_ADD_SEALS, F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE);
}

int cordon_os_clone(int from, int to)
{
    return ioctl(to, FICLONE, from);
}

ssize_t cordon_os_copy_range(int from, off_t offset, size_t size, int to)
{
    return copy_file_range(from, &offset, to, NULL, size, 0);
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

int cordon_os_lock(int fd)
{
    return fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK });
}

bool cordon_os_is_locked(int fd)
{
    struct flock probe = { .l_type = F_RDLCK };

    return fcntl(fd, F_OFD_GETLK, &probe) == 0 && probe.l_type != F_UNLCK;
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

int cordon_os_watcher(void)
{
    return inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
}

int cordon_os_watch(int watcher, const char *folder)
{
    const uint32_t changes =
        IN_ATTRIB | IN_MODIFY | IN_CLOSE_WRITE | IN_CREATE | IN_DELETE | IN_MOVE;

    return inotify_add_watch(watcher, folder, changes | IN_ONLYDIR | IN_DONT_FOLLOW);
}
