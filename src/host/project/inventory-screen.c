/*
 * The walk judges untracked entries by name. What HEAD does not have is also judged here by its
 * bytes, and so are the names of files that are staged but were never committed. A file that
 * HEAD has is judged by what was added to it.
 */
#include <errno.h>

#include "base/file.h"
#include "project/buried.h"
#include "project/copies.h"
#include "project/edits.h"
#include "project/filters.h"
#include "project/memo.h"
#include "project/secret-names.h"

static gboolean is_uncommitted(const CordonEntry *entry)
{
    return !entry->tracked ||
           !cordon_checkout_is_committed(entry->checkout,
                                         cordon_checkout_path(entry->checkout, entry->path));
}

/* Returns: what the file holds, "" for nothing, or NULL if it cannot be read. */
static const char *look_inside(const CordonInventory *inventory, CordonMemo *memo,
                               const CordonEntry *entry)
{
    const char *found = cordon_memo_recall(memo, &entry->stamp);

    if (found != NULL)
        return found;
    cordon_autofd int fd = cordon_entry_open(entry);

    if (fd < 0)
        return errno == ENOENT ? "" : NULL;
    if (!cordon_scanner_read(inventory->scanner, fd, 0, entry->stamp.size, &found))
        return NULL;
    cordon_memo_note(memo, &entry->stamp, found ? found : "");
    return found ? found : "";
}

static void screen_bytes(CordonInventory *inventory, CordonMemo *memo, CordonEntry *entry)
{
    const char *found = look_inside(inventory, memo, entry);

    if (found == NULL) {
        cordon_inventory_withhold(inventory, entry, CORDON_OUT_UNREADABLE, NULL);
    } else if (found[0] != '\0') {
        g_autofree char *detail = g_strdup_printf("holds %s, and is not committed", found);

        cordon_inventory_withhold(inventory, entry, CORDON_OUT_CREDENTIAL, detail);
    } else if (!cordon_inventory_includes(inventory, entry->path)) {
        entry->scanner = inventory->scanner;
    }
}

/* Every committed file is read, as git can be told to overlook an edit. */
static void screen_edit(CordonInventory *inventory, CordonMemo *memo, CordonEntry *entry)
{
    if (!S_ISREG(entry->stamp.mode) || cordon_inventory_includes(inventory, entry->path))
        return;
    const char *found = look_inside(inventory, memo, entry);

    if (found == NULL) {
        cordon_inventory_withhold(inventory, entry, CORDON_OUT_UNREADABLE, NULL);
    } else if (found[0] == '\0') {
        entry->scanner = inventory->scanner;
    } else if ((found = cordon_edits_find_in_file(inventory->scanner, entry, found)) != NULL) {
        g_autofree char *detail = g_strdup_printf("holds %s that is not committed", found);

        cordon_inventory_withhold(inventory, entry, CORDON_OUT_CREDENTIAL, detail)->edit_only =
            TRUE;
    }
}

static void screen_files(CordonInventory *inventory)
{
    g_autoptr(CordonMemo) memo =
        cordon_memo_open(cordon_inventory_checkout(inventory, 0)->project->root,
                         cordon_scanner_edition(inventory->scanner));

    for (guint i = 0; i < inventory->entries->len; i++) {
        CordonEntry *entry = inventory->entries->pdata[i];

        if (S_ISDIR(entry->stamp.mode) || entry->one_way || entry->withheld)
            continue;
        if (!is_uncommitted(entry))
            screen_edit(inventory, memo, entry);
        else if (entry->tracked &&
                 cordon_secret_names_match(inventory->credentials, entry->path, FALSE))
            cordon_inventory_withhold(inventory, entry, CORDON_OUT_CREDENTIAL,
                                      "looks like a credential, and is staged but not committed");
        else if (S_ISREG(entry->stamp.mode))
            screen_bytes(inventory, memo, entry);
    }
}

gboolean cordon_inventory_screen(CordonInventory *inventory, GError **error)
{
    if (!cordon_filters_withhold(inventory, error))
        return FALSE;
    screen_files(inventory);
    cordon_inventory_sweep(inventory);
    cordon_buried_find(inventory);
    cordon_copies_hide(inventory, inventory);
    /* Only now, since what is one-way is not screened. */
    for (guint i = 0; i < inventory->entries->len; i++) {
        CordonEntry *entry = inventory->entries->pdata[i];

        entry->one_way |= entry->for_hooks;
    }
    return TRUE;
}

gboolean cordon_inventory_admits(const CordonInventory *inventory, const char *path, GBytes *bytes)
{
    if (bytes == NULL || cordon_scanner_find(inventory->scanner, g_bytes_get_data(bytes, NULL),
                                             g_bytes_get_size(bytes)) == NULL)
        return TRUE;
    for (guint i = 0; i < inventory->entries->len; i++) {
        const CordonEntry *entry = inventory->entries->pdata[i];

        if (g_str_equal(entry->path, path))
            return entry->scanner == NULL;
    }
    return FALSE;
}
