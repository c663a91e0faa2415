#include "client/prune.h"

#include "apply/place.h"
#include "base/dirs.h"
#include "base/file.h"
#include "client/standby.h"
#include "image/library.h"
#include "vm/template.h"

#include <sys/file.h>
#include <sys/stat.h>

#define KEEP_RECORDS (30 * G_TIME_SPAN_DAY)

/* What deleting @path would free: a file with another name frees nothing. */
static guint64 measure(const char *path)
{
    struct stat status;

    if (lstat(path, &status) < 0)
        return 0;
    if (!S_ISDIR(status.st_mode))
        return status.st_nlink == 1 ? (guint64)status.st_blocks * 512 : 0;

    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
    guint64 size = 0;
    const char *name;
    while (dir != NULL && (name = g_dir_read_name(dir)) != NULL) {
        g_autofree char *child = g_build_filename(path, name, NULL);
        size += measure(child);
    }
    return size;
}

static gboolean is_old(const CordonWorkspace *workspace, const CordonPruning *how)
{
    return how->all || g_get_real_time() - workspace->created > KEEP_RECORDS;
}

static gboolean has_disk(const CordonWorkspace *workspace)
{
    return !cordon_workspace_lacks(workspace, CORDON_MARK_USED);
}

/* Returns: (nullable): what would be lost with it. */
static const char *find_work(const CordonWorkspace *workspace)
{
    if (has_disk(workspace) || cordon_workspace_has_changes(workspace))
        return "work that was not applied";
    return cordon_workspace_has_keepsakes(workspace) ? "a conversation or patches" : NULL;
}

static gboolean may_drop_work(const CordonWorkspace *workspace, const CordonPruning *how)
{
    const char *work = find_work(workspace);

    if (work == NULL || !is_old(workspace, how) || (workspace->lasting && has_disk(workspace)) ||
        cordon_workspace_state(workspace) == CORDON_WORKSPACE_RUNNING)
        return FALSE;
    return how->agree(workspace, work);
}

static gboolean prune_workspace(const CordonWorkspace *listed, gboolean agreed,
                                const CordonPruning *how, guint64 *freed, GError **error)
{
    cordon_autofd int lock = cordon_workspace_lock(listed, NULL);
    g_autoptr(CordonWorkspace) workspace =
        lock >= 0 ? cordon_workspace_load(listed->name, NULL) : NULL;

    /* The name may have gone to another run since it was listed. */
    if (workspace == NULL || workspace->created != listed->created)
        return TRUE;
    if (agreed || (is_old(workspace, how) && find_work(workspace) == NULL)) {
        *freed += measure(workspace->dir);
        return cordon_workspace_remove(
            workspace, agreed ? CORDON_VERDICT_DROPPED : CORDON_VERDICT_INCOMPLETE, error);
    }
    if (has_disk(workspace))
        return TRUE;

    /* Left by a crash before the machine was used, or while it was being deleted. */
    g_autofree char *machine = cordon_workspace_path(workspace, CORDON_MACHINE_DIR);
    *freed += measure(machine);
    return cordon_workspace_drop_machine(workspace, CORDON_VERDICT_INCOMPLETE, error);
}

/* The caller holds the caches' lock. */
static gboolean prune_images(guint64 *freed, GError **error)
{
    g_autoptr(GHashTable) pins = cordon_workspace_pins(error);

    if (pins == NULL)
        return FALSE;

    g_autofree const char **pinned = (const char **)g_hash_table_get_keys_as_array(pins, NULL);
    *freed += cordon_image_prune(pinned);
    return TRUE;
}

gboolean cordon_prune_images(guint64 *freed, GError **error)
{
    cordon_autofd int lock = cordon_caches_lock(LOCK_EX, error);

    *freed = 0;
    return lock >= 0 && prune_images(freed, error);
}

static gboolean prune_caches(guint64 *freed, GError **error)
{
    g_autofree char *packs = cordon_dir_path(CORDON_DIR_CACHE, "packs", NULL);

    *freed += measure(packs) + cordon_template_prune(0);
    if (!cordon_remove_tree(packs, error))
        return FALSE;
    if (prune_images(freed, error))
        return TRUE;
    g_prefix_error(error, "no image was deleted: ");
    return FALSE;
}

static GPtrArray *list_own(void)
{
    GPtrArray *list = cordon_workspace_list(NULL);

    for (guint i = list->len; i-- > 0;) {
        if (cordon_workspace_other_host(list->pdata[i]) != NULL)
            g_ptr_array_remove_index(list, i);
    }
    return list;
}

gboolean cordon_prune(const CordonPruning *how, guint64 *freed, GError **error)
{
    cordon_standby_dismiss();

    g_autoptr(GPtrArray) list = list_own();
    g_autofree gboolean *agreed = g_new(gboolean, list->len);

    *freed = 0;
    /* The questions come first, since no run can start while the lock is held. */
    for (guint i = 0; i < list->len; i++)
        agreed[i] = may_drop_work(list->pdata[i], how);

    cordon_autofd int lock = cordon_caches_lock(LOCK_EX, error);
    if (lock < 0)
        return FALSE;
    for (guint i = 0; i < list->len; i++)
        if (!prune_workspace(list->pdata[i], agreed[i], how, freed, error))
            return FALSE;
    cordon_undo_prune();
    return prune_caches(freed, error);
}
