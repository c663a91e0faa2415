/* Using an inventory. inventory-walk.c makes one. */
#include "project/inventory.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/paths.h"

CordonStamp cordon_stamp_of(const struct stat *status)
{
    return (CordonStamp){ (guint64)status->st_size, status->st_ino, status->st_mtim,
                          status->st_ctim, status->st_mode };
}

gboolean cordon_stamp_equal(const CordonStamp *a, const CordonStamp *b)
{
    return a->mode == b->mode && a->size == b->size && a->inode == b->inode &&
           a->mtime.tv_sec == b->mtime.tv_sec && a->mtime.tv_nsec == b->mtime.tv_nsec &&
           a->ctime.tv_sec == b->ctime.tv_sec && a->ctime.tv_nsec == b->ctime.tv_nsec;
}

const char *cordon_out_reason_name(CordonOutReason reason)
{
    static const char *const names[] = {
        [CORDON_OUT_CREDENTIAL] = "credential", [CORDON_OUT_HIDDEN] = "hidden",
        [CORDON_OUT_PRIVATE] = "private",       [CORDON_OUT_UNREADABLE] = "unreadable",
        [CORDON_OUT_SPECIAL] = "special",       [CORDON_OUT_IGNORED] = "ignored",
    };

    return names[reason];
}

CordonGlobs *cordon_credentials_load(GError **error)
{
    g_autofree char *file = cordon_data_path("withheld.txt");

    return cordon_globs_load(file, error);
}

gboolean cordon_credentials_match(const CordonGlobs *credentials, const char *path, gboolean folder)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);

    return cordon_globs_cover(credentials, lower, folder);
}

CordonCheckout *cordon_inventory_checkout(const CordonInventory *inventory, guint number)
{
    return inventory->checkouts->pdata[number];
}

CordonInventory *cordon_inventory_of_project(const char *root, const CordonPolicy *policy,
                                             GError **error)
{
    g_autoptr(CordonGlobs) hide = cordon_globs_new();
    CordonProject *project = cordon_project_open(root, error);

    cordon_globs_add_all(hide, policy->hide, root);
    return project ? cordon_inventory_new(project, "project", hide, policy->include, error) : NULL;
}

void cordon_inventory_free(CordonInventory *inventory)
{
    if (inventory->root >= 0)
        close(inventory->root);
    g_ptr_array_unref(inventory->entries);
    g_ptr_array_unref(inventory->left_out);
    g_ptr_array_unref(inventory->checkouts);
    g_ptr_array_unref(inventory->notices);
    g_string_chunk_free(inventory->folder_names);
    cordon_globs_unref(inventory->hide);
    g_free(inventory->prefix);
    g_free(inventory);
}

int cordon_entry_open(const CordonEntry *entry)
{
    int flags = S_ISLNK(entry->stamp.mode) ? O_PATH | O_NOFOLLOW : O_RDONLY | O_NONBLOCK;

    return cordon_open_beneath(entry->root, entry->path, flags, 0);
}

GPtrArray *cordon_inventory_one_way(const CordonInventory *inventory)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(cordon_hash_string, g_str_equal);
    GPtrArray *paths = g_ptr_array_new();

    for (guint i = 0; i < inventory->entries->len; i++) {
        const CordonEntry *entry = inventory->entries->pdata[i];

        if (!entry->one_way)
            continue;
        g_autofree char *parent = g_path_get_dirname(entry->path);

        g_hash_table_add(seen, (char *)entry->path);
        if (!g_hash_table_contains(seen, parent))
            g_ptr_array_add(paths, (char *)entry->path);
    }
    return paths;
}

GHashTable *cordon_inventory_by_path(const CordonInventory *inventory)
{
    GHashTable *table = g_hash_table_new(cordon_hash_string, g_str_equal);

    for (guint i = 0; i < inventory->entries->len; i++) {
        CordonEntry *entry = inventory->entries->pdata[i];

        g_hash_table_insert(table, (char *)entry->path, entry);
    }
    return table;
}
