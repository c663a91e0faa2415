/* cordon prune */
#include "base/error.h"
#include "base/file.h"
#include "base/paths.h"
#include "base/text.h"
#include "cli/command.h"
#include "image/image.h"
#include "review/apply.h"
#include "store/workspace.h"
#include "vm/template.h"
#include "workspace/standby.h"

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

static gboolean may_drop_work(const CordonWorkspace *workspace, const CordonArgs *args)
{
    if (cordon_args_has(args, "yes") ||
        cordon_confirm("%s has work that was not applied. Drop it?", workspace->name))
        return TRUE;
    cordon_say("kept %s, which has work that was not applied; --yes drops it", workspace->name);
    return FALSE;
}

static gboolean prune_workspace(const CordonWorkspace *workspace, const CordonArgs *args,
                                guint64 *freed, GError **error)
{
    cordon_autofd int lock = cordon_workspace_lock(workspace, NULL);
    gboolean has_disk = cordon_workspace_has(workspace, CORDON_MARK_USED);
    gboolean old =
        cordon_args_has(args, "all") || g_get_real_time() - workspace->created > KEEP_RECORDS;
    g_autofree char *machine = cordon_workspace_path(workspace, CORDON_MACHINE_DIR);

    if (lock < 0 || (workspace->lasting && has_disk))
        return TRUE;
    if (old && ((!has_disk && !cordon_workspace_has_changes(workspace)) ||
                may_drop_work(workspace, args))) {
        *freed += measure(workspace->dir);
        return cordon_workspace_remove(workspace, error);
    }
    if (has_disk)
        return TRUE;
    /* Left by a crash before the machine was used, or while it was being deleted. */
    *freed += measure(machine);
    return cordon_workspace_drop_machine(workspace, error);
}

static int prune(const CordonArgs *args, GError **error)
{
    cordon_standby_dismiss();

    g_autoptr(GPtrArray) list = cordon_workspace_list(NULL);
    g_autofree char *packs = cordon_path(CORDON_DIR_CACHE, "packs", NULL);
    guint64 freed = 0;

    for (guint i = 0; i < list->len; i++)
        if (!prune_workspace(list->pdata[i], args, &freed, error))
            return CORDON_EXIT_FAILURE;
    cordon_undo_prune();
    freed += measure(packs);
    if (!cordon_remove_tree(packs, error))
        return CORDON_EXIT_FAILURE;

    g_autoptr(GHashTable) pins = cordon_workspace_pins();
    g_autofree const char **pinned = (const char **)g_hash_table_get_keys_as_array(pins, NULL);
    freed += cordon_template_prune(0) + cordon_image_prune(pinned);

    g_autofree char *size = cordon_text_size(freed);
    cordon_say("freed %s", size);
    return 0;
}

const CordonCommand cordon_command_prune = {
    .name = "prune",
    .usage = "[--all] [--yes]",
    .summary = "Delete caches and old records",
    .description =
        "Deletes cached packs and templates, images and layers that nothing uses, and\n"
        "the records of workspaces that closed more than 30 days ago. Asks before it\n"
        "drops work that was not applied. Running and lasting workspaces are left alone,\n"
        "with the images they need.",
    .examples = "cordon prune\n"
                "cordon prune --all --yes",
    .options = options,
    .run = prune,
};
