#include "os/os-private.h"

#include <glib.h>

int cordon_os_abandon(int fd)
{
    int cause = errno;

    if (fd >= 0)
        close(fd);
    errno = cause;
    return -1;
}

int cordon_os_walk_beneath(int dir, const char *path, int flags, mode_t mode)
{
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    int last = (flags & CORDON_O_LINK) == CORDON_O_LINK ? flags : flags | O_NOFOLLOW;
    int reached = -1;

    errno = *path == '\0' ? ENOENT : EXDEV;
    if (*path == '\0' || *path == '/' || g_strv_contains((const char *const *)names, ".."))
        return -1;
    for (char **name = names; *name != NULL; name++) {
        int wanted = name[1] == NULL ? last : CORDON_O_PATH | O_DIRECTORY | O_NOFOLLOW;
        int next = openat(dir, **name != '\0' ? *name : ".", wanted | O_CLOEXEC, mode);

        cordon_os_abandon(reached);
        if (next < 0)
            return -1;
        dir = reached = next;
    }
    return reached;
}

static bool write_all(int fd, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(fd, bytes + done, size - done));

        if (count < 0)
            return false;
        done += count;
    }
    return true;
}

ssize_t cordon_os_copy_by_hand(int from, off_t offset, size_t size, int to)
{
    char chunk[64 * 1024];
    ssize_t count = TEMP_FAILURE_RETRY(pread(from, chunk, MIN(size, sizeof chunk), offset));

    return count > 0 && !write_all(to, chunk, count) ? -1 : count;
}

int cordon_os_fill(int fd, const void *bytes, size_t size)
{
    if (fd < 0 || !write_all(fd, bytes, size) || lseek(fd, 0, SEEK_SET) < 0)
        return cordon_os_abandon(fd);
    return fd;
}

char *cordon_os_temporary_folder(void)
{
    const char *chosen = g_get_tmp_dir();

    return g_canonicalize_filename(access(chosen, W_OK | X_OK) == 0 ? chosen : "/tmp", NULL);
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
