#include "changes/worktree.h"

#include "base/bytes.h"
#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "changes/path.h"
#include "os/os.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#define IN_MEMORY_MAX (4 << 20)

void cordon_content_clear(CordonContent *content)
{
    g_clear_pointer(&content->bytes, g_bytes_unref);
    content->mode = 0;
}

guint32 cordon_mode_simplify(guint32 mode)
{
    if (S_ISREG(mode))
        return mode & S_IXUSR ? CORDON_MODE_PROGRAM : CORDON_MODE_FILE;
    return S_ISLNK(mode) ? CORDON_MODE_LINK : S_ISDIR(mode) ? CORDON_MODE_FOLDER : mode;
}

gboolean cordon_content_equal(const CordonContent *a, const CordonContent *b)
{
    if (cordon_mode_simplify(a->mode) != cordon_mode_simplify(b->mode))
        return FALSE;
    return a->bytes == NULL || b->bytes == NULL || cordon_bytes_equal(a->bytes, b->bytes);
}

gboolean cordon_worktree_fail(GError **error, const char *verb, const char *path)
{
    int saved = errno;
    g_autofree char *shown = cordon_text_escape(path);

    errno = saved;
    return cordon_fail_errno(error, "cannot %s %s", verb, shown);
}

GBytes *cordon_content_map(const char *file, GError **error)
{
    cordon_autofd int fd = open(file, O_RDONLY | O_CLOEXEC);

    if (fd < 0) {
        cordon_worktree_fail(error, "read", file);
        return NULL;
    }
    return cordon_bytes_map(fd, error);
}

gboolean cordon_content_store(const char *file, GBytes *bytes, GError **error)
{
    cordon_autofd int fd = open(file, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

    return (fd >= 0 &&
            cordon_write_all(fd, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes))) ||
           cordon_worktree_fail(error, "write", file);
}

int cordon_worktree_open(const char *project, GError **error)
{
    int root = open(project, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (root < 0)
        cordon_worktree_fail(error, "open the project", project);
    return root;
}

int cordon_worktree_folder(int root, const char *path)
{
    return cordon_open_beneath(root, *path != '\0' ? path : ".", O_RDONLY | O_DIRECTORY, 0);
}

/* Returns: the folder that holds @path, or -1 with errno set. */
static int find(int root, const char *path, struct stat *status)
{
    g_autofree char *parent = cordon_change_path_parent(path);
    int folder = cordon_worktree_folder(root, parent);

    if (folder >= 0 &&
        fstatat(folder, cordon_change_path_name(path), status, AT_SYMLINK_NOFOLLOW) != 0)
        cordon_close(&folder);
    return folder;
}

guint32 cordon_worktree_mode(int root, const char *path)
{
    struct stat status;
    cordon_autofd int folder = find(root, path, &status);

    return folder >= 0 ? status.st_mode : 0;
}

/* A mapping of the user's own file would fault if it were cut short, so a large one is copied. */
static GBytes *copy_descriptor(int fd, const char *path, GError **error)
{
    GBytes *bytes = cordon_read_all(fd, IN_MEMORY_MAX);

    if (bytes != NULL)
        return bytes;
    if (errno != EFBIG) {
        cordon_worktree_fail(error, "read", path);
        return NULL;
    }

    g_autofree char *folder = cordon_dir_path(CORDON_DIR_STATE, NULL);
    if (!cordon_make_dir(folder, error))
        return NULL;

    g_autofree char *file = g_build_filename(folder, "copy-XXXXXX", NULL);
    cordon_autofd int copy = g_mkstemp_full(file, O_RDWR | O_CLOEXEC, 0600);
    if (copy < 0 || unlink(file) != 0 || !cordon_copy_sparse(fd, copy)) {
        cordon_worktree_fail(error, "make a copy of", path);
        return NULL;
    }
    return cordon_bytes_map(copy, error);
}

gboolean cordon_worktree_read(int root, const char *path, CordonContent *content, GError **error)
{
    const char *name = cordon_change_path_name(path);
    struct stat status;
    cordon_autofd int folder = find(root, path, &status);

    *content = (CordonContent){ 0 };
    if (folder < 0)
        return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ||
               cordon_worktree_fail(error, "read", path);

    content->mode = status.st_mode;
    if (S_ISLNK(status.st_mode)) {
        char target[PATH_MAX];
        ssize_t length = readlinkat(folder, name, target, sizeof target);

        if (length < 0)
            return cordon_worktree_fail(error, "read", path);
        content->bytes = g_bytes_new(target, (gsize)length);
    } else if (S_ISREG(status.st_mode)) {
        cordon_autofd int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

        if (fd < 0)
            return cordon_worktree_fail(error, "read", path);
        content->bytes = copy_descriptor(fd, path, error);
        return content->bytes != NULL;
    }
    return TRUE;
}

gboolean cordon_worktree_is_busy(int root, const char *path)
{
    cordon_autofd int fd = S_ISREG(cordon_worktree_mode(root, path))
                               ? cordon_open_beneath(root, path, O_RDONLY | O_NONBLOCK, 0)
                               : -1;

    return fd >= 0 && cordon_os_is_being_written(fd);
}

GHashTable *cordon_worktree_list(int root, const char *path)
{
    int fd = cordon_worktree_folder(root, path);
    DIR *folder = fd >= 0 ? fdopendir(fd) : NULL;

    if (folder == NULL) {
        cordon_close(&fd);
        return NULL;
    }

    GHashTable *names = cordon_change_path_table(NULL);
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        struct stat status = { .st_mode = DTTOIF(entry->d_type) };

        if (!cordon_change_path_is_plain(entry->d_name))
            continue;
        if (entry->d_type != DT_UNKNOWN ||
            fstatat(fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            g_hash_table_insert(names, g_strdup(entry->d_name),
                                GUINT_TO_POINTER(status.st_mode & S_IFMT));
    }
    closedir(folder);
    return names;
}

static gboolean empties(int root, const char *folder, GHashTable *vanishing)
{
    g_autoptr(GHashTable) names = cordon_worktree_list(root, folder);
    GHashTableIter iter;
    gpointer name, type;

    if (names == NULL)
        return FALSE;
    g_hash_table_iter_init(&iter, names);
    while (g_hash_table_iter_next(&iter, &name, &type)) {
        g_autofree char *path = cordon_change_path_join(folder, name);

        if (S_ISDIR(GPOINTER_TO_UINT(type)) ? !empties(root, path, vanishing)
                                            : !g_hash_table_contains(vanishing, path))
            return FALSE;
    }
    return TRUE;
}

gboolean cordon_worktree_has_room(int root, const char *path, GHashTable *vanishing)
{
    g_autofree char *above = g_strdup(path);

    if (S_ISDIR(cordon_worktree_mode(root, path)))
        return empties(root, path, vanishing);
    while (cordon_change_path_ascend(above) && *above != '\0') {
        guint32 mode = cordon_worktree_mode(root, above);

        if (mode != 0)
            return S_ISDIR(mode) || g_hash_table_contains(vanishing, above);
    }
    return TRUE;
}
