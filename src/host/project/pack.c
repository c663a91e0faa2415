/*
 * A guest's project is two disks. The cached pack (cache.c) holds the bulk and serves many runs.
 * The run pack lies on top with all that differs from it: fresh and changed files, whiteouts for
 * those that are gone, newer git objects, the rest of .git, and git's other settings.
 */
#include "project/pack.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/notice.h"
#include "project/base-store.h"
#include "project/cache.h"
#include "project/gitconfig.h"
#include "project/history.h"

typedef struct {
    CordonDisk *disk;
    GHashTable *folders; /* name -> CordonEntry, of every folder that goes in */
    GHashTable *written; /* the CordonEntry of those on the disk */
} RunPack;

/* The topmost layer's folder gives the mode and time, so none may be left to default. */
static gboolean add_parents(RunPack *run, const char *name, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(name);
    CordonEntry *folder = g_hash_table_lookup(run->folders, parent);

    if (folder == NULL || !g_hash_table_add(run->written, folder))
        return TRUE;
    return add_parents(run, parent, error) && cordon_disk_add_entry(run->disk, folder, error);
}

static gboolean add_inventory(RunPack *run, const CordonInventory *inventory, GError **error)
{
    for (guint i = 0; i < inventory->entries->len; i++) {
        CordonEntry *entry = inventory->entries->pdata[i];

        if (S_ISDIR(entry->stamp.mode))
            g_hash_table_insert(run->folders, entry->name, entry);
        if (entry->cached && i > 0)
            continue;
        if (S_ISDIR(entry->stamp.mode))
            g_hash_table_add(run->written, entry);
        if (!add_parents(run, entry->name, error) ||
            !cordon_disk_add_entry(run->disk, entry, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean add_removal(RunPack *run, const char *name, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(name);

    /* Beneath a folder that is gone itself, there is nowhere to put a whiteout and no need. */
    return add_parents(run, name, error) &&
           cordon_disk_add_removal(run->disk, name, g_hash_table_contains(run->folders, parent),
                                   error);
}

static gboolean write_run_pack(const CordonContents *contents, const GPtrArray *gone,
                               const char *gitconfig, const char *file, GError **error)
{
    g_autoptr(CordonDisk) disk = cordon_disk_new(file, error);
    g_autoptr(GPtrArray) inventories = cordon_contents_inventories(contents);
    g_autoptr(GHashTable) folders = g_hash_table_new(cordon_hash_string, g_str_equal);
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    g_autoptr(json_t) notes = json_object();
    RunPack run = { disk, folders, written };
    gboolean ok = disk != NULL && cordon_disk_add_text(disk, "git", "config", gitconfig, error);

    for (guint i = 0; ok && i < inventories->len; i++)
        ok = add_inventory(&run, inventories->pdata[i], error);
    for (guint i = 0; ok && i < gone->len; i++)
        ok = add_removal(&run, cordon_catalog_name(contents->cached, gone->pdata[i]), error);
    for (guint i = 0; ok && i < contents->histories->len; i++) {
        const CordonHistory *history = contents->histories->pdata[i];

        ok = add_parents(&run, history->folder, error) &&
             cordon_history_add_objects(history, contents->cached->notes, disk, error) &&
             cordon_history_add_state(history, disk, error);
    }
    return ok && cordon_disk_finish(disk, notes, error);
}

static void announce(const CordonContents *contents)
{
    g_autoptr(GPtrArray) notices = cordon_contents_notices(contents);
    g_autofree char *left_out = cordon_contents_describe_left_out(contents);

    for (guint i = 0; i < notices->len; i++)
        cordon_tell("%s", (const char *)notices->pdata[i]);
    if (left_out != NULL)
        cordon_tell("%s", left_out);
}

gboolean cordon_project_pack(const char *root, const CordonPolicy *policy, const char *workspace,
                             gboolean quiet, GError **error)
{
    g_autofree char *cached = g_build_filename(workspace, CORDON_PACK_CACHED, NULL);
    g_autofree char *run = g_build_filename(workspace, CORDON_PACK_RUN, NULL);
    g_autofree char *machine = g_path_get_dirname(run);

    unlink(cached);
    g_autoptr(CordonContents) contents = cordon_contents_new(root, policy, error);
    g_autoptr(GPtrArray) gone = contents ? cordon_cache_update(contents, error) : NULL;
    g_autofree char *gitconfig =
        gone ? cordon_gitconfig_new(cordon_contents_source(contents), policy, error) : NULL;

    if (gitconfig == NULL || !cordon_make_dir(machine, error) ||
        !write_run_pack(contents, gone, gitconfig, run, error) ||
        (link(contents->pack, cached) < 0 && !cordon_copy_file(contents->pack, cached, error)) ||
        !cordon_base_create(workspace, contents, error))
        return FALSE;
    if (!quiet)
        announce(contents);
    return TRUE;
}
