/* cordon prune */
#include "apply/undo.h"
#include "base/error.h"
#include "base/file.h"
#include "base/paths.h"
#include "base/text.h"
#include "cli/command.h"
#include "client/standby.h"
#include "image/catalog.h"
#include "print/print.h"
#include "store/workspace.h"
#include "vm/template.h"

#include <sys/file.h>
#include <sys/stat.h>

#define KEEP_RECORDS (30 * G_TIME_SPAN_DAY)

static const CordonOption options[] = {
    { "all", 'a', NULL, "Also records and unapplied work newer than 30 days" },
    { "yes", 'y', NULL, "Drop unapplied work without asking" },
    { NULL },
};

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

static gboolean is_old(const CordonWorkspace *workspace, const CordonArgs *args)
{
    return cordon_args_has(args, "all") || g_get_real_time() - workspace->created > KEEP_RECORDS;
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

static gboolean may_drop_work(const CordonWorkspace *workspace, const CordonArgs *args)
{
    const char *work = find_work(workspace);

    if (work == NULL || !is_old(workspace, args) || (workspace->lasting && has_disk(workspace)) ||
        cordon_workspace_state(workspace) == CORDON_WORKSPACE_RUNNING)
        return FALSE;
    if (cordon_args_has(args, "yes") ||
        cordon_confirm("%s has %s. Drop it?", workspace->name, work))
        return TRUE;
    cordon_say("kept %s, which has %s; --yes drops it", workspace->name, work);
    return FALSE;
}

static gboolean prune_workspace(const CordonWorkspace *listed, gboolean agreed,
                                const CordonArgs *args, guint64 *freed, GError **error)
{
    cordon_autofd int lock = cordon_workspace_lock(listed, NULL);
    g_autoptr(CordonWorkspace) workspace =
        lock >= 0 ? cordon_workspace_load(listed->name, NULL) : NULL;

    /* The name may have gone to another run since it was listed. */
    if (workspace == NULL || workspace->created != listed->created)
        return TRUE;
    if (agreed || (is_old(workspace, args) && find_work(workspace) == NULL)) {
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

static gboolean prune_caches(guint64 *freed, GError **error)
{
    g_autofree char *packs = cordon_path(CORDON_DIR_CACHE, "packs", NULL);

    *freed += measure(packs) + cordon_template_prune(0);
    if (!cordon_remove_tree(packs, error))
        return FALSE;

    g_autoptr(GHashTable) pins = cordon_workspace_pins(error);
    if (pins == NULL) {
        g_prefix_error(error, "no image was deleted: ");
        return FALSE;
    }

    g_autofree const char **pinned = (const char **)g_hash_table_get_keys_as_array(pins, NULL);
    *freed += cordon_image_prune(pinned);
    return TRUE;
}

static int prune(const CordonArgs *args, GError **error)
{
    cordon_standby_dismiss();

    g_autoptr(GPtrArray) list = cordon_workspace_list(NULL);
    g_autofree gboolean *agreed = g_new(gboolean, list->len);
    guint64 freed = 0;

    /* The questions come first, since no run can start while the lock is held. */
    for (guint i = 0; i < list->len; i++)
        agreed[i] = may_drop_work(list->pdata[i], args);

    cordon_autofd int lock = cordon_caches_lock(LOCK_EX, error);
    if (lock < 0)
        return CORDON_EXIT_FAILURE;
    for (guint i = 0; i < list->len; i++)
        if (!prune_workspace(list->pdata[i], agreed[i], args, &freed, error))
            return CORDON_EXIT_FAILURE;
    cordon_undo_prune();
    if (!prune_caches(&freed, error))
        return CORDON_EXIT_FAILURE;

    g_autofree char *size = cordon_text_size(freed);
    cordon_say("freed %s", size);
    return 0;
}

const CordonCommand cordon_command_prune = {
    .name = "prune",
    .usage = "[--all] [--yes]",
    .summary = "Delete caches and old records",
    .description = "Deletes cached packs and templates, images and layers that nothing uses, and\n"
                   "the records of workspaces that closed more than 30 days ago. Asks before it\n"
                   "drops work that was not applied, or a conversation. Running and lasting\n"
                   "workspaces are left alone, with the images they need.",
    .examples = "cordon prune\n"
                "cordon prune --all --yes",
    .options = options,
    .run = prune,
};
