/* Using an inventory. inventory-walk.c makes one. */
#include "project/inventory.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "os/os.h"

CordonLeftOut *cordon_left_out_new(const char *path, gboolean folder, CordonOutReason reason,
                                   const char *detail)
{
    CordonLeftOut *out = g_malloc0(sizeof *out + strlen(path) + (detail ? strlen(detail) : 0) + 2);
    char *rest = g_stpcpy(out->path, path) + 1;

    out->reason = reason;
    out->folder = folder;
    if (detail != NULL) {
        g_stpcpy(rest, detail);
        out->detail = rest;
    }
    return out;
}

gboolean cordon_left_out_is_secret(const CordonLeftOut *out)
{
    return out->reason == CORDON_OUT_CREDENTIAL || out->reason == CORDON_OUT_ENCRYPTED;
}

const char *cordon_out_reason_name(CordonOutReason reason)
{
    static const char *const names[] = {
        [CORDON_OUT_CREDENTIAL] = "credential", [CORDON_OUT_HIDDEN] = "hidden",
        [CORDON_OUT_PRIVATE] = "private",       [CORDON_OUT_UNREADABLE] = "unreadable",
        [CORDON_OUT_SPECIAL] = "special",       [CORDON_OUT_IGNORED] = "ignored",
        [CORDON_OUT_ENCRYPTED] = "encrypted",
    };

    return names[reason];
}

CordonCheckout *cordon_inventory_checkout(const CordonInventory *inventory, guint number)
{
    return inventory->checkouts->pdata[number];
}

void cordon_inventory_free(CordonInventory *inventory)
{
    if (inventory->root >= 0)
        close(inventory->root);
    g_ptr_array_unref(inventory->entries);
    g_ptr_array_unref(inventory->left_out);
    g_ptr_array_unref(inventory->checkouts);
    g_ptr_array_unref(inventory->notices);
    g_ptr_array_unref(inventory->rule_files);
    g_ptr_array_unref(inventory->buried);
    g_free(inventory->hidden_tracked);
    g_clear_pointer(&inventory->include, g_ptr_array_unref);
    g_clear_pointer(&inventory->around, cordon_project_free);
    g_clear_pointer(&inventory->credentials, cordon_globs_unref);
    g_clear_pointer(&inventory->scanner, cordon_scanner_free);
    cordon_globs_unref(inventory->hide);
    g_free(inventory->prefix);
    g_free(inventory);
}

gboolean cordon_inventory_includes(const CordonInventory *inventory, const char *path)
{
    for (guint i = 0; i < inventory->include->len; i++) {
        if (cordon_path_is_within(path, inventory->include->pdata[i]))
            return TRUE;
    }
    return FALSE;
}

CordonLeftOut *cordon_inventory_withhold(CordonInventory *inventory, CordonEntry *entry,
                                         CordonOutReason reason, const char *detail)
{
    if (entry->withheld)
        return NULL;
    if (reason != CORDON_OUT_HIDDEN && cordon_inventory_includes(inventory, entry->path)) {
        entry->one_way = TRUE;
        entry->tracked = FALSE;
        return NULL;
    }
    CordonLeftOut *out = cordon_left_out_new(entry->path, FALSE, reason, detail);

    entry->withheld = TRUE;
    g_ptr_array_add(inventory->left_out, out);
    return out;
}

void cordon_inventory_sweep(CordonInventory *inventory)
{
    gsize count;
    g_autofree CordonEntry **entries =
        (CordonEntry **)g_ptr_array_steal(inventory->entries, &count);

    for (gsize i = 0; i < count; i++) {
        if (entries[i]->withheld)
            g_free(entries[i]);
        else
            g_ptr_array_add(inventory->entries, entries[i]);
    }
}

char *cordon_inventory_path_around(const CordonInventory *inventory, const char *path)
{
    const char *root = cordon_inventory_checkout(inventory, 0)->project->root;

    return g_build_filename(root + strlen(inventory->around->root) + 1, path, NULL);
}

int cordon_entry_open(const CordonEntry *entry)
{
    int flags = S_ISLNK(entry->stamp.mode) ? CORDON_O_LINK : O_RDONLY | O_NONBLOCK;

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
