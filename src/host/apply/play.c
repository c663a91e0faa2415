/*
 * Each file is written under a temporary name and renamed into place, so whenever a crash comes,
 * a path holds one of its two versions. Removals go first, which lets a file and a folder trade
 * places. As in git, a folder is removed with its last file.
 */
#include "apply/play.h"

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/spelling.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef enum {
    AT_TARGET,
    AT_SOURCE,
    EMPTIED, /* by an edit, or by a power cut that kept the name and lost the bytes */
    EDITED
} Position;

static const CordonWrite *step_at(const CordonWrites *steps, guint i)
{
    return &g_array_index(steps->steps, CordonWrite, i);
}

static gboolean locate(const CordonWrites *steps, guint i, int root, CordonSide toward,
                       Position *position, GError **error)
{
    g_auto(CordonContent) now = { 0 };
    g_auto(CordonContent) target = { 0 };
    g_auto(CordonContent) source = { 0 };

    if (!cordon_worktree_read(root, step_at(steps, i)->path, &now, error) ||
        !cordon_writes_read(steps, i, toward, &target, error) ||
        !cordon_writes_read(steps, i, !toward, &source, error))
        return FALSE;
    /* A file and an empty folder cannot trade places in one call, so there is a moment with
     * neither. */
    gboolean with_folder = S_ISDIR(target.mode) || S_ISDIR(source.mode);
    if (S_ISDIR(now.mode) && !with_folder)
        now.mode = 0;
    if (cordon_content_equal(&now, &target))
        *position = AT_TARGET;
    else if (cordon_content_equal(&now, &source) || (with_folder && now.mode == 0))
        *position = AT_SOURCE;
    else
        *position = S_ISREG(now.mode) && g_bytes_get_size(now.bytes) == 0 ? EMPTIED : EDITED;
    return TRUE;
}

static int remove_at(int root, const char *parent, const char *name, int flags)
{
    cordon_autofd int folder = cordon_worktree_folder(root, parent);

    return folder >= 0 ? unlinkat(folder, name, flags) : -1;
}

static int remove_path(int root, const char *path, int flags)
{
    g_autofree char *parent = cordon_change_path_parent(path);

    return remove_at(root, parent, cordon_change_path_name(path), flags);
}

/* Fails if there is any file beneath @path. */
static gboolean remove_empty_folders(int root, const char *path)
{
    g_autoptr(GHashTable) names = cordon_worktree_list(root, path);
    g_autoptr(GPtrArray) keys = names != NULL ? cordon_path_keys(names) : NULL;

    for (guint i = 0; keys != NULL && i < keys->len; i++) {
        g_autofree char *child = cordon_change_path_join(path, keys->pdata[i]);
        if (!remove_empty_folders(root, child))
            break;
    }
    return remove_path(root, path, AT_REMOVEDIR) == 0;
}

/* A folder may stay because it is in use, a mount point or not ours, but not because a disk failed.
 */
static gboolean may_stay(const char *path, GError **error)
{
    return (errno != EIO && errno != ENOSPC) || cordon_worktree_fail(error, "remove", path);
}

static gboolean prune_above(const CordonWrites *steps, int root, const char *path,
                            CordonSide toward, GError **error)
{
    g_autofree char *above = g_strdup(path);

    while (cordon_change_path_ascend(above) && *above != '\0') {
        if (toward == CORDON_OLD && g_hash_table_contains(steps->parents, above))
            break;
        if (remove_path(root, above, AT_REMOVEDIR) != 0 && errno != ENOENT)
            return may_stay(above, error);
    }
    return TRUE;
}

/* What root writes in a user's project should be that user's. */
static gboolean adopt(int folder, const char *name)
{
    struct stat status;

    return geteuid() != 0 ||
           (fstat(folder, &status) == 0 &&
            (fchownat(folder, name, status.st_uid, status.st_gid, AT_SYMLINK_NOFOLLOW) == 0 ||
             errno == EPERM || errno == EINVAL));
}

static int make_folder(const CordonWrites *steps, int root, const char *path)
{
    int folder = cordon_worktree_folder(root, path);
    if (folder >= 0 || errno != ENOENT || *path == '\0')
        return folder;

    g_autofree char *parent = cordon_change_path_parent(path);
    cordon_autofd int above = make_folder(steps, root, parent);
    const char *name = cordon_change_path_name(path);
    guint32 earlier_mode = GPOINTER_TO_UINT(g_hash_table_lookup(steps->parents, path));

    if (above < 0 || mkdirat(above, name, 0777) != 0 || !adopt(above, name))
        return -1;
    folder = cordon_worktree_folder(above, name);
    if (folder >= 0 && earlier_mode != 0 && fchmod(folder, earlier_mode & 07777) != 0)
        cordon_close(&folder);
    return folder;
}

static gboolean create(int folder, const char *name, const CordonContent *content)
{
    gsize size;
    const char *data = g_bytes_get_data(content->bytes, &size);

    if (S_ISLNK(content->mode)) {
        g_autofree char *target = g_strndup(data, size);
        return symlinkat(target, folder, name) == 0 && adopt(folder, name);
    }

    cordon_autofd int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return fd >= 0 && cordon_write_all(fd, data, size) && adopt(folder, name) &&
           fchmod(fd, content->mode & 07777) == 0;
}

static gboolean write_step(const CordonWrites *steps, guint i, int root, CordonSide toward,
                           GError **error)
{
    const char *path = step_at(steps, i)->path;
    g_autofree char *parent = cordon_change_path_parent(path);
    g_auto(CordonContent) content = { 0 };

    if (!cordon_writes_read(steps, i, toward, &content, error))
        return FALSE;
    if (S_ISDIR(content.mode)) {
        cordon_autofd int made = remove_path(root, path, 0) == 0 || errno == ENOENT
                                     ? make_folder(steps, root, path)
                                     : -1;

        return made >= 0 || cordon_worktree_fail(error, "make the folder", path);
    }

    cordon_autofd int folder = make_folder(steps, root, parent);
    const char *name = cordon_change_path_name(path);
    struct stat status;

    if (folder >= 0 && fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISDIR(status.st_mode) && !remove_empty_folders(root, path))
        return cordon_worktree_fail(error, "replace the folder", path);
    if (folder < 0 || !create(folder, steps->temporary, &content) ||
        renameat(folder, steps->temporary, folder, name) != 0)
        return cordon_worktree_fail(error, "write", path);
    return TRUE;
}

/* Whether the next step's removal will try the same folders anyway. */
static gboolean is_followed_by_sibling(const CordonWrites *steps, guint i, CordonSide toward)
{
    if (i + 1 == steps->steps->len || step_at(steps, i + 1)->mode[toward] != 0)
        return FALSE;

    g_autofree char *parent = cordon_change_path_parent(step_at(steps, i)->path);
    g_autofree char *next = cordon_change_path_parent(step_at(steps, i + 1)->path);
    return g_str_equal(parent, next);
}

static gboolean play_step(const CordonWrites *steps, guint i, int root, CordonSide toward,
                          GError **error)
{
    const CordonWrite *step = step_at(steps, i);
    Position position;

    if (!locate(steps, i, root, toward, &position, error))
        return FALSE;
    if (position == EMPTIED)
        position = toward == CORDON_OLD ? AT_SOURCE : EDITED;
    if (position == EDITED) {
        g_autofree char *shown = cordon_text_escape(step->path);
        return toward == CORDON_OLD || cordon_fail(error, "%s changed meanwhile; try again", shown);
    }
    if (step->mode[toward] != 0)
        return position == AT_TARGET || write_step(steps, i, root, toward, error);
    /* A folder that has been put to use since is left, and prune_above() stops at it. */
    if (S_ISDIR(step->mode[!toward])) {
        if (remove_path(root, step->path, AT_REMOVEDIR) != 0 && !may_stay(step->path, error))
            return FALSE;
    } else if (position == AT_SOURCE && remove_path(root, step->path, 0) != 0) {
        return cordon_worktree_fail(error, "remove", step->path);
    }
    return is_followed_by_sibling(steps, i, toward) ||
           prune_above(steps, root, step->path, toward, error);
}

static void remove_temporaries(const CordonWrites *steps, int root)
{
    g_autoptr(GHashTable) tried = cordon_change_path_table(NULL);

    for (guint i = 0; i < steps->steps->len; i++) {
        char *parent = cordon_change_path_parent(step_at(steps, i)->path);

        if (g_hash_table_add(tried, parent))
            remove_at(root, parent, steps->temporary, 0);
    }
}

gboolean cordon_writes_play(const CordonWrites *steps, int root, CordonSide toward, GError **error)
{
    if (toward == CORDON_OLD)
        remove_temporaries(steps, root);
    for (int writing = 0; writing <= 1; writing++) {
        for (guint i = 0; i < steps->steps->len; i++) {
            if ((step_at(steps, i)->mode[toward] != 0) == writing &&
                !play_step(steps, i, root, toward, error))
                return FALSE;
        }
    }
    return TRUE;
}

GPtrArray *cordon_writes_find_edited(const CordonWrites *steps, int root, GError **error)
{
    g_autoptr(GPtrArray) edited = g_ptr_array_new();
    g_autoptr(GHashTable) vanishing = g_hash_table_new(cordon_hash_string, g_str_equal);
    g_autoptr(GPtrArray) returning = g_ptr_array_new();
    g_autoptr(CordonSpeller) speller = cordon_speller_new(root);

    for (guint i = 0; i < steps->steps->len; i++) {
        if (step_at(steps, i)->mode[CORDON_OLD] == 0)
            g_hash_table_add(vanishing, step_at(steps, i)->path);
        else
            g_ptr_array_add(returning, step_at(steps, i)->path);
    }

    g_autoptr(GHashTable) respelled = cordon_speller_widen(speller, vanishing, returning);
    for (guint i = 0; i < steps->steps->len; i++) {
        const CordonWrite *step = step_at(steps, i);
        Position position;

        if (!locate(steps, i, root, CORDON_OLD, &position, error))
            return NULL;
        /* That is the file in its new spelling, which has a step of its own. */
        if (step->mode[CORDON_NEW] == 0 && g_hash_table_contains(respelled, step->path))
            position = AT_SOURCE;
        if (position == EDITED || position == EMPTIED ||
            (step->mode[CORDON_OLD] != 0 && !cordon_worktree_has_room(root, step->path, vanishing)))
            g_ptr_array_add(edited, step->path);
    }
    return g_steal_pointer(&edited);
}
