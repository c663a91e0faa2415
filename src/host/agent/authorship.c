#include "agent/authorship.h"

#include "base/dirs.h"
#include "base/path.h"
#include "os/os.h"
#include "review/journals.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define LINKS_MAX 40

/* The first apply to a project makes its lock, which unlike its journals is never deleted. */
static gboolean changed_since_first_apply(const char *project, const struct stat *file)
{
    g_autofree char *key = cordon_journal_key(project), *name = g_strconcat(key, ".lock", NULL);
    g_autofree char *lock = cordon_dir_path(CORDON_DIR_STATE, "undo", name, NULL);
    struct stat first;

    return stat(lock, &first) == 0 && file->st_ctime >= cordon_os_mtime(&first).tv_sec;
}

gboolean cordon_guest_could_write(const char *project, const char *path)
{
    g_autofree char *folder = g_strdup(path);
    struct stat file;

    if (cordon_path_is_within(path, project) || lstat(path, &file) < 0)
        return TRUE;
    for (char *slash; (slash = strrchr(folder, '/')) != NULL;) {
        *slash = '\0';
        if (changed_since_first_apply(folder, &file))
            return TRUE;
    }
    return FALSE;
}

static gboolean crosses_such_link(const char *project, const char *path, guint depth)
{
    g_autofree char *above = g_path_get_dirname(path), *name = g_path_get_basename(path);
    g_autofree char *folder = realpath(above, NULL);

    if (folder == NULL || depth > LINKS_MAX)
        return TRUE;

    g_autofree char *entry = g_build_filename(folder, name, NULL);
    g_autofree char *target = g_file_read_link(entry, NULL);
    if (target != NULL) {
        g_autofree char *next = g_build_filename(target[0] == '/' ? "/" : folder, target, NULL);

        if (cordon_guest_could_write(project, entry) || crosses_such_link(project, next, depth + 1))
            return TRUE;
    }
    return !g_str_equal(above, folder) && crosses_such_link(project, above, depth);
}

gboolean cordon_guest_could_redirect(const char *project, const char *path)
{
    g_autofree char *real = realpath(path, NULL);

    return real != NULL && !cordon_path_is_within(real, project) &&
           crosses_such_link(project, path, 0);
}
