#include "discover/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "os/os.h"

#define FILE_SIZE_MAX (16 << 20)

GBytes *cordon_git_read_file(const char *path)
{
    struct stat status;

    /* Merely opening a device can set it going. */
    if (stat(path, &status) < 0)
        return errno == ENOENT || errno == ENOTDIR ? g_bytes_new_static("", 0) : NULL;
    if (!S_ISREG(status.st_mode))
        return g_bytes_new_static("", 0);

    cordon_autofd int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return fd < 0 ? NULL : cordon_read_all(fd, FILE_SIZE_MAX);
}

char *cordon_git_read_text(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(GBytes) bytes = cordon_git_read_file(path);

    return g_strdup(bytes && g_bytes_get_size(bytes) > 0 ? g_bytes_get_data(bytes, NULL) : "");
}

char *cordon_git_common_dir(const char *git_dir)
{
    g_autofree char *named = cordon_git_read_text(git_dir, "commondir");

    for (gsize end = strlen(named); end > 0 && strchr("\r\n", named[end - 1]) != NULL; end--)
        named[end - 1] = '\0';
    if (*named == '\0')
        return g_strdup(git_dir);

    g_autofree char *joined = g_build_filename(*named == '/' ? "/" : git_dir, named, NULL);
    char *real = realpath(joined, NULL);
    return real != NULL ? real : g_steal_pointer(&joined);
}

char *cordon_git_read_strictly(const char *folder, const char *name)
{
    cordon_autofd int dir = open(folder, CORDON_O_PATH | O_DIRECTORY | O_CLOEXEC);
    g_autoptr(GBytes) bytes = dir < 0 ? NULL : cordon_read_beneath(dir, name, FILE_SIZE_MAX);

    if (bytes == NULL)
        return NULL;
    gsize size;
    const char *text = g_bytes_get_data(bytes, &size);

    /* Only what git itself strips: a path may end in a space. */
    while (size > 0 && (text[size - 1] == '\n' || text[size - 1] == '\r'))
        size--;
    return size > 0 ? g_strndup(text, size) : g_strdup("");
}

gboolean cordon_git_write_into(const char *git_dir, const char *name, const char *text,
                               GError **error)
{
    g_autofree char *file = g_build_filename(git_dir, name, NULL);
    g_autofree char *folder = g_path_get_dirname(file);
    g_autofree char *there = NULL;

    if (g_file_get_contents(file, &there, NULL, NULL) && g_str_equal(there, text))
        return TRUE;
    return cordon_make_dir(folder, error) && cordon_write_unsynced(file, text, strlen(text), error);
}

gboolean cordon_git_make_empty(const char *git_dir, gboolean sha256, GError **error)
{
    g_autofree char *config = g_strconcat(
        "[core]\nrepositoryformatversion = 1\nsplitIndex = false\nuntrackedCache = false\n"
        "sparseCheckout = false\nignoreStat = false\nsafecrlf = false\nfsync = none\n"
        "[extensions]\nobjectformat = ",
        sha256 ? "sha256\n" : "sha1\n", NULL);
    g_autofree char *refs = g_build_filename(git_dir, "refs", NULL);
    g_autofree char *objects = g_build_filename(git_dir, "objects", NULL);

    return cordon_make_dir(refs, error) && cordon_make_dir(objects, error) &&
           cordon_git_write_into(git_dir, "config", config, error) &&
           cordon_git_write_into(git_dir, "HEAD", "ref: refs/heads/main\n", error);
}
