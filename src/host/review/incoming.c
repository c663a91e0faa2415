/*
 * From here on the set's files are opened by name and with the user's rights, so a link among them
 * would put any file of the user's into the project, or into the next guest.
 */
#include "review/incoming.h"

#include "base/error.h"
#include "base/file.h"
#include "base/process.h"
#include "changes/manifest.h"
#include "changes/worktree.h"
#include "messages/intake.h"
#include "messages/set.h"

#include <sys/stat.h>

#define DEPTH_MAX 6

static gboolean check_entry(const char *path, guint depth, GError **error)
{
    struct stat status;

    if (lstat(path, &status) != 0)
        return cordon_worktree_fail(error, "read", path);
    if (S_ISREG(status.st_mode) && status.st_nlink == 1 && depth > 0)
        return TRUE;
    if (!S_ISDIR(status.st_mode) || depth > DEPTH_MAX)
        return cordon_intake_misbehaved(error);

    g_auto(GStrv) names = cordon_list_folder(path, error);
    for (char **name = names; name != NULL && *name != NULL; name++) {
        g_autofree char *child = g_build_filename(path, *name, NULL);

        if (!check_entry(child, depth + 1, error))
            return FALSE;
    }
    return names != NULL;
}

gboolean cordon_incoming_check_tree(const char *folder, GError **error)
{
    return check_entry(folder, 0, error);
}

/* Other names there mean something, such as that the user has seen the set. */
static gboolean check_names(const char *folder, GError **error)
{
    g_auto(GStrv) names = cordon_list_folder(folder, error);

    for (char **name = names; name != NULL && *name != NULL; name++) {
        if (!g_strv_contains(
                CORDON_STRV(CORDON_MANIFEST, CORDON_BUNDLE, "old", "new", "objects", "nested"),
                *name))
            return cordon_intake_misbehaved(error);
    }
    return names != NULL;
}

static gboolean find_size(const char *file, gint64 *size, GError **error)
{
    struct stat status;

    *size = -1;
    if (stat(file, &status) != 0)
        return errno == ENOENT || cordon_worktree_fail(error, "read", file);
    *size = status.st_size;
    return S_ISREG(status.st_mode) || cordon_intake_misbehaved(error);
}

/* A side must not reach past the bundle's end, where the user's own files may yet be added. */
static gboolean check_side(const CordonChanges *changes, const CordonChange *change,
                           CordonSide side, gint64 bundled, GError **error)
{
    guint64 place = change->place[side], size = change->size[side];
    gint64 found;

    if (place != 0)
        return (change->mode[side] != 0 && size <= CORDON_BUNDLED_MAX && (gint64)size <= bundled &&
                place - 1 <= (guint64)bundled - size) ||
               cordon_intake_misbehaved(error);

    g_autofree char *file = cordon_changes_side_file(changes, change, side);
    return find_size(file, &found, error) &&
           ((change->mode[side] != 0 ? found >= 0 && (guint64)found == size : found < 0) ||
            cordon_intake_misbehaved(error));
}

CordonChanges *cordon_incoming_adopt(const char *folder, const char *name, const char *project,
                                     GError **error)
{
    g_autofree char *file = g_build_filename(folder, CORDON_MANIFEST, NULL);
    g_autofree char *bundle = g_build_filename(folder, CORDON_BUNDLE, NULL);
    gint64 bundled;

    if (!cordon_incoming_check_tree(folder, error) || !check_names(folder, error) ||
        !find_size(bundle, &bundled, error))
        return NULL;

    g_autoptr(json_t) manifest = cordon_json_load(file, CORDON_MANIFEST_VERSION, error);
    g_autoptr(CordonChanges) changes =
        manifest != NULL ? cordon_set_read(manifest, folder, name, project, error) : NULL;

    for (guint i = 0; changes != NULL && i < changes->files->len; i++) {
        if (!check_side(changes, changes->files->pdata[i], CORDON_OLD, bundled, error) ||
            !check_side(changes, changes->files->pdata[i], CORDON_NEW, bundled, error))
            return NULL;
    }
    return g_steal_pointer(&changes);
}
