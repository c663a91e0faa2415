/*
 * A file of the image with several names is copied up once, into the overlay's index, and only the
 * name that was used appears in the upper folder. A layer is made of that folder alone, so the
 * other names are looked for first. That takes a walk of the whole image, but is seldom needed.
 */
#include "tree.h"

#include <fcntl.h>
#include <string.h>

/* What the index and the merged view agree on. To mistake a file for another only copies it up. */
typedef struct {
    int64_t size, mtime;
} Mark;

static Mark mark_of(const struct stat *info)
{
    return (Mark){ info->st_size, nanoseconds(info->st_mtim) };
}

static bool is_marked(const CordonBuffer *marks, const struct stat *info)
{
    const Mark mark = mark_of(info);

    for (size_t at = 0; at < marks->length; at += sizeof mark) {
        if (memcmp(marks->data + at, &mark, sizeof mark) == 0)
            return true;
    }
    return false;
}

static void copy_up_marked(const CordonBuffer *marks, int parent, const char *name)
{
    autofd int folder = open_folder(parent, name);
    DIR *entries = list_folder(folder);
    struct stat info;

    if (entries == NULL)
        return;
    for (const char *entry; (entry = next_name(entries)) != NULL;) {
        if (fstatat(folder, entry, &info, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        if (S_ISDIR(info.st_mode))
            copy_up_marked(marks, folder, entry);
        else if (S_ISREG(info.st_mode) && is_marked(marks, &info))
            close_fd(&(int){ openat(folder, entry, O_WRONLY | O_CLOEXEC) });
    }
    closedir(entries);
}

void links_copy_up(void)
{
    cordon_autobuffer CordonBuffer marks = { 0 };
    DIR *index = opendir(ROOT_INDEX);
    struct stat info;

    if (index == NULL)
        return;
    for (const char *name; (name = next_name(index)) != NULL;) {
        if (fstatat(dirfd(index), name, &info, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(info.st_mode)) {
            const Mark mark = mark_of(&info);

            cordon_buffer_append(&marks, &mark, sizeof mark);
        }
    }
    closedir(index);
    if (marks.length > 0)
        copy_up_marked(&marks, AT_FDCWD, ROOT_VIEW);
}
