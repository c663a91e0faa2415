#include "os/os-private.h"

#include <glib.h>
#include <libproc.h>
#include <stdio.h>
#include <sys/clonefile.h>

#define HOLDERS_MAX 256

int cordon_os_open_beneath(int dir, const char *path, int flags, mode_t mode)
{
    return cordon_os_walk_beneath(dir, path, flags, mode);
}

ssize_t cordon_os_read_link(int link, char *target, size_t size)
{
    return freadlink(link, target, size);
}

int cordon_os_create_copy(int from, const char *path, bool *cloned)
{
    *cloned = fclonefileat(from, AT_FDCWD, path, CLONE_NOFOLLOW | CLONE_NOOWNERCOPY) == 0;
    if (*cloned)
        return chmod(path, 0600) < 0 ? -1 : open(path, O_WRONLY | O_CLOEXEC);
    /* Until they are written out, APFS may report pages that changed in a mapping as holes. */
    fsync(from);
    return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

ssize_t cordon_os_copy_range(int from, off_t offset, size_t size, int to)
{
    return cordon_os_copy_by_hand(from, offset, size, to);
}

int cordon_os_exchange(const char *one, const char *other)
{
    if (renamex_np(one, other, RENAME_SWAP) == 0)
        return 0;
    if (errno == ENOTSUP)
        errno = EINVAL;
    return -1;
}

/* fsync() leaves the bytes in the drive's cache, but is all that some file systems offer. */
int cordon_os_sync(int fd)
{
    if (fcntl(fd, F_FULLFSYNC) == 0)
        return 0;
    return errno == ENOTSUP || errno == ENOTTY || errno == EINVAL ? fsync(fd) : -1;
}

int cordon_os_sync_data(int fd)
{
    return cordon_os_sync(fd);
}

int cordon_os_sync_file_system(int fd)
{
    int cause = fsync_volume_np(fd, SYNC_VOLUME_FULLSYNC | SYNC_VOLUME_WAIT);

    if (cause > 0)
        errno = cause;
    return cause == 0 ? 0 : -1;
}

static bool writes_to(pid_t pid, const struct stat *file)
{
    int size = MAX(proc_pidinfo(pid, PROC_PIDLISTFDS, 0, NULL, 0), 0);
    g_autofree struct proc_fdinfo *fds = g_malloc(size);

    size = size > 0 ? proc_pidinfo(pid, PROC_PIDLISTFDS, 0, fds, size) : 0;
    for (int i = 0; i < size / (int)sizeof *fds; i++) {
        struct vnode_fdinfo held;

        if (fds[i].proc_fdtype == PROX_FDTYPE_VNODE &&
            proc_pidfdinfo(pid, fds[i].proc_fd, PROC_PIDFDVNODEINFO, &held, sizeof held) > 0 &&
            (held.pfi.fi_openflags & FWRITE) != 0 && held.pvi.vi_stat.vst_ino == file->st_ino &&
            (dev_t)held.pvi.vi_stat.vst_dev == file->st_dev)
            return true;
    }
    return false;
}

bool cordon_os_is_being_written(int fd)
{
    char path[PATH_MAX];
    pid_t holders[HOLDERS_MAX];
    struct stat file;

    if (fstat(fd, &file) < 0 || fcntl(fd, F_GETPATH, path) < 0)
        return false;

    int size = proc_listpidspath(PROC_UID_ONLY, geteuid(), path, PROC_LISTPIDSPATH_EXCLUDE_EVTONLY,
                                 holders, sizeof holders);
    for (int i = 0; i < size / (int)sizeof *holders; i++) {
        if (writes_to(holders[i], &file))
            return true;
    }
    return false;
}

struct timespec cordon_os_atime(const struct stat *status)
{
    return status->st_atimespec;
}

struct timespec cordon_os_mtime(const struct stat *status)
{
    return status->st_mtimespec;
}

struct timespec cordon_os_ctime(const struct stat *status)
{
    return status->st_ctimespec;
}
