#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/path.h"
#include "os/os.h"

enum {
    CHUNK = 64 * 1024
};

void cordon_close(int *fd)
{
    int saved = errno;

    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

static gboolean write_piece(const void *data, gsize size, gpointer descriptor)
{
    int fd = GPOINTER_TO_INT(descriptor);

    for (gsize done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
        if (count < 0)
            return FALSE;
        done += count;
    }
    return TRUE;
}

gboolean cordon_write_all(int fd, const void *data, gsize size)
{
    return cordon_bytes_walk(data, size, write_piece, GINT_TO_POINTER(fd));
}

gssize cordon_read_full(int fd, void *data, gsize size)
{
    gsize done = 0;

    while (done < size) {
        ssize_t count = TEMP_FAILURE_RETRY(read(fd, (char *)data + done, size - done));
        if (count < 0)
            return -1;
        if (count == 0)
            break;
        done += count;
    }
    return (gssize)done;
}

GBytes *cordon_read_all(int fd, gsize limit)
{
    g_autoptr(GString) all = g_string_new(NULL);
    char chunk[CHUNK];
    gssize count;

    do {
        count = cordon_read_full(fd, chunk, sizeof chunk);
        if (count < 0)
            return NULL;
        if ((gsize)count > limit - all->len) {
            errno = EFBIG;
            return NULL;
        }
        g_string_append_len(all, chunk, count);
        cordon_os_wipe(chunk, (gsize)count); /* it may have been a key */
    } while (count == sizeof chunk);
    return g_string_free_to_bytes(g_steal_pointer(&all));
}

int cordon_open_beneath(int dir, const char *path, int flags, mode_t mode)
{
    return cordon_os_open_beneath(dir, path, flags, mode);
}

GBytes *cordon_read_beneath(int dir, const char *path, gsize limit)
{
    cordon_autofd int fd = cordon_open_beneath(dir, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
    struct stat info;

    if (fd < 0 || fstat(fd, &info) < 0)
        return NULL;
    if (!S_ISREG(info.st_mode)) {
        errno = EINVAL;
        return NULL;
    }
    return cordon_read_all(fd, limit);
}

gboolean cordon_copy_range(int from, off_t offset, guint64 size, int to)
{
    while (size > 0) {
        ssize_t count = cordon_os_copy_range(from, offset, size, to);

        if (count == 0)
            errno = ENODATA;
        if (count <= 0)
            return FALSE;
        offset += count;
        size -= count;
    }
    return TRUE;
}

gboolean cordon_copy_sparse(int from, int to)
{
    struct stat info;

    if (fstat(from, &info) < 0 || ftruncate(to, info.st_size) < 0)
        return FALSE;
    for (off_t end = 0;;) {
        off_t start = lseek(from, end, SEEK_DATA);
        /* Not every file system tells where its holes are. */
        if (start < 0)
            return errno == ENXIO || (end == 0 && cordon_copy_range(from, 0, info.st_size, to));
        end = lseek(from, start, SEEK_HOLE);
        if (end < 0 || lseek(to, start, SEEK_SET) < 0 ||
            !cordon_copy_range(from, start, end - start, to))
            return FALSE;
    }
}

gboolean cordon_copy_file(const char *from, const char *to, GError **error)
{
    cordon_autofd int in = open(from, O_RDONLY | O_CLOEXEC);
    if (in < 0)
        return cordon_fail_errno(error, "cannot read %s", from);
    bool cloned;
    cordon_autofd int out = cordon_os_create_copy(in, to, &cloned);
    if (out < 0)
        return cordon_fail_errno(error, "cannot create %s", to);
    if (cloned || cordon_copy_sparse(in, out))
        return TRUE;
    cordon_fail_errno(error, "cannot write %s", to);
    unlink(to);
    return FALSE;
}

/* Asked when unlinking fails, since what that says of a folder differs between systems. */
static gboolean is_folder_at(int parent, const char *name)
{
    int cause = errno;
    struct stat info;
    gboolean found = fstatat(parent, name, &info, AT_SYMLINK_NOFOLLOW) == 0;

    errno = cause;
    return cause == EISDIR || (cause == EPERM && found && S_ISDIR(info.st_mode));
}

static gboolean remove_at(int parent, const char *name)
{
    if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
        return TRUE;
    if (!is_folder_at(parent, name))
        return FALSE;

    /* A confined program can make a folder that even its owner may not enter. */
    if (faccessat(parent, name, R_OK | W_OK | X_OK, 0) < 0 && fchmodat(parent, name, 0700, 0) < 0)
        return errno == ENOENT;

    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *dir = fd < 0 ? NULL : fdopendir(fd);
    if (!dir) {
        cordon_close(&fd);
        return errno == ENOENT;
    }
    gboolean ok = TRUE;
    for (struct dirent *entry; ok && (entry = readdir(dir));)
        if (!g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, ".."))
            ok = remove_at(fd, entry->d_name);
    closedir(dir);
    return ok && (unlinkat(parent, name, AT_REMOVEDIR) == 0 || errno == ENOENT);
}

gboolean cordon_remove_tree(const char *path, GError **error)
{
    return remove_at(AT_FDCWD, path) || cordon_fail_errno(error, "cannot remove %s", path);
}

gboolean cordon_make_dir(const char *path, GError **error)
{
    return g_mkdir_with_parents(path, 0700) == 0 ||
           cordon_fail_errno(error, "cannot create %s", path);
}

gboolean cordon_sync_path(const char *path)
{
    cordon_autofd int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    /* EINVAL is from a file system that has nothing to sync. */
    return fd >= 0 && (cordon_os_sync(fd) == 0 || errno == EINVAL);
}

static gboolean sync_parent(const char *path)
{
    g_autofree char *parent = g_path_get_dirname(path);

    return cordon_sync_path(parent);
}

static gboolean replace(const char *path, const void *data, gsize size, gboolean durable,
                        GError **error)
{
    g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
    cordon_autofd int fd = mkostemp(draft, O_CLOEXEC);

    if (fd >= 0 && cordon_write_all(fd, data, size) && (!durable || cordon_os_sync(fd) == 0) &&
        rename(draft, path) == 0 && (!durable || sync_parent(path)))
        return TRUE;
    cordon_fail_errno(error, "cannot write %s", path);
    if (fd >= 0)
        unlink(draft);
    return FALSE;
}

gboolean cordon_write_file(const char *path, const void *data, gsize size, GError **error)
{
    return replace(path, data, size, TRUE, error);
}

gboolean cordon_write_unsynced(const char *path, const void *data, gsize size, GError **error)
{
    return replace(path, data, size, FALSE, error);
}

gboolean cordon_move(const char *from, const char *to, GError **error)
{
    return (rename(from, to) == 0 && sync_parent(to) && sync_parent(from)) ||
           cordon_fail_errno(error, "cannot move %s", from);
}

/* For when there is nothing to replace, or the file system cannot exchange. */
static gboolean swap_in_steps(const char *draft, const char *path, const char *aside)
{
    if (!remove_at(AT_FDCWD, aside) || (rename(path, aside) < 0 && errno != ENOENT))
        return FALSE;
    if (rename(draft, path) == 0)
        return TRUE;

    int cause = errno;
    rename(aside, path);
    errno = cause;
    return FALSE;
}

gboolean cordon_swap_in(const char *draft, const char *path, GError **error)
{
    g_autofree char *aside = g_strconcat(draft, ".old", NULL);

    if ((cordon_os_exchange(draft, path) < 0 &&
         ((errno != ENOENT && errno != EINVAL) || !swap_in_steps(draft, path, aside))) ||
        !sync_parent(path))
        return cordon_fail_errno(error, "cannot replace %s", path);
    return cordon_remove_tree(draft, error) && cordon_remove_tree(aside, error);
}

gboolean cordon_is_missing(const char *path)
{
    return access(path, F_OK) < 0 && (errno == ENOENT || errno == ENOTDIR);
}

GStrv cordon_list_folder(const char *path, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    DIR *dir = opendir(path);

    for (struct dirent *entry; dir && (errno = 0, entry = readdir(dir));)
        if (!g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, ".."))
            g_ptr_array_add(names, g_strdup(entry->d_name));

    gboolean ok = errno == 0 || errno == ENOENT || cordon_fail_errno(error, "cannot list %s", path);
    if (dir)
        closedir(dir);
    g_ptr_array_sort(names, cordon_path_compare);
    g_ptr_array_add(names, NULL);
    return ok ? (GStrv)g_ptr_array_free(g_steal_pointer(&names), FALSE) : NULL;
}

static gboolean sync_beneath(const char *path, GError **error)
{
    struct stat info;

    if (lstat(path, &info) < 0)
        return errno == ENOENT || cordon_fail_errno(error, "cannot sync %s", path);
    if (S_ISDIR(info.st_mode)) {
        g_auto(GStrv) names = cordon_list_folder(path, error);

        for (char **name = names; name && *name; name++) {
            g_autofree char *child = g_build_filename(path, *name, NULL);

            if (!sync_beneath(child, error))
                return FALSE;
        }
        if (!names)
            return FALSE;
    }
    return !(S_ISDIR(info.st_mode) || S_ISREG(info.st_mode)) || cordon_sync_path(path) ||
           errno == ENOENT || cordon_fail_errno(error, "cannot sync %s", path);
}

gboolean cordon_sync_tree(const char *path, GError **error)
{
    return sync_beneath(path, error) &&
           (sync_parent(path) || cordon_fail_errno(error, "cannot sync %s", path));
}

gboolean cordon_sync_file_system(const char *folder, GError **error)
{
    cordon_autofd int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    return (fd >= 0 && cordon_os_sync_file_system(fd) == 0) ||
           cordon_fail_errno(error, "cannot sync %s", folder);
}

gboolean cordon_copy_tree(const char *from, const char *to, gboolean share, GError **error)
{
    struct stat info;

    if (lstat(from, &info) < 0)
        return errno == ENOENT || cordon_fail_errno(error, "cannot read %s", from);
    if (!S_ISDIR(info.st_mode))
        return (share && link(from, to) == 0) || cordon_copy_file(from, to, error);

    g_auto(GStrv) names = cordon_list_folder(from, error);
    gboolean ok = names && cordon_make_dir(to, error);
    for (char **name = names; ok && *name; name++) {
        g_autofree char *source = g_build_filename(from, *name, NULL);
        g_autofree char *target = g_build_filename(to, *name, NULL);

        ok = cordon_copy_tree(source, target, share, error);
    }
    return ok;
}

int cordon_lock(const char *path, int operation, GError **error)
{
    cordon_autofd int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    if (fd >= 0 && TEMP_FAILURE_RETRY(flock(fd, operation)) == 0)
        return g_steal_fd(&fd);
    if (errno == EWOULDBLOCK)
        g_set_error(error, CORDON_ERROR, CORDON_ERROR_BUSY, "another process holds %s", path);
    else
        cordon_fail_errno(error, "cannot lock %s", path);
    return -1;
}

int cordon_memory_file(const void *data, gsize size)
{
    return cordon_os_fixed_file(data, size);
}
