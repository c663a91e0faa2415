#include "init.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

void close_fd(int *fd)
{
    int saved = errno;

    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

void free_pointer(void *pointer)
{
    free(*(void **)pointer);
}

char *format(const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        abort();
    va_end(arguments);
    return text;
}

bool starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool is_within(const char *path, const char *folder)
{
    size_t length = strlen(folder);

    return strncmp(path, folder, length) == 0 && (path[length] == '\0' || path[length] == '/');
}

bool exists(const char *path)
{
    struct stat info;

    return lstat(path, &info) == 0;
}

const char *next_name(DIR *folder)
{
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            return entry->d_name;
    }
    return NULL;
}

char *next_string(const CordonBuffer *list, const char *previous)
{
    size_t at = previous != NULL ? (size_t)(strchr(previous, '\0') + 1 - (char *)list->data) : 0;

    return at < list->length ? (char *)list->data + at : NULL;
}

bool read_file(const char *path, CordonBuffer *bytes)
{
    const size_t chunk = 65536;
    autofd int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t n = -1;

    while (fd >= 0 && (n = read(fd, cordon_buffer_reserve(bytes, chunk), chunk)) > 0)
        bytes->length += (size_t)n;
    return n == 0;
}

char *read_text(const char *path)
{
    CordonBuffer text = { 0 };

    read_file(path, &text);
    cordon_buffer_append(&text, "", 1);
    return (char *)text.data;
}

bool write_file(const char *path, int flags, mode_t mode, const void *bytes, size_t count)
{
    autofd int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, mode);

    return fd >= 0 && cordon_wire_write(fd, bytes, count);
}

bool write_text(const char *path, int flags, const char *text)
{
    return write_file(path, flags, 0644, text, strlen(text));
}

bool replace_link(const char *path, const char *target)
{
    unlink(path);
    return symlink(target, path) == 0;
}

static bool make_folder(const char *path, uid_t owner)
{
    struct stat info;

    if (stat(path, &info) < 0)
        return mkdir(path, 0755) == 0 && (owner == 0 || chown(path, owner, owner) == 0);
    /* A project in the host's /root has to be reachable by the user. */
    if (owner != info.st_uid && !(info.st_mode & S_IXOTH))
        return chmod(path, info.st_mode | S_IXOTH) == 0;
    return true;
}

bool make_folders(const char *path, uid_t owner)
{
    autofree char *partial = format("%s/", path);

    for (char *slash = partial; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
        *slash = '\0';
        if (!make_folder(partial, owner))
            return false;
    }
    return true;
}

void must_mount(const char *source, const char *target, const char *type, unsigned long flags,
                const char *options)
{
    if (mount(source, target, type, flags, options) == 0)
        return;
    if (errno != ENOENT || !make_folders(target, 0) ||
        mount(source, target, type, flags, options) < 0)
        die("cannot mount %s on %s", source, target);
}
