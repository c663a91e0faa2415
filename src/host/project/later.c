#include "project/later.h"

#include <string.h>

#include "base/file.h"
#include "base/notice.h"
#include "base/path.h"
#include "base/text.h"
#include "discover/project.h"
#include "policy/nearby.h"
#include "project/copies.h"
#include "project/hide.h"
#include "project/secret-names.h"

#define NAMES_MAX 5
#define COMPARED_MAX (64 << 20)
#define NEWLY_COMMITTED "newly committed, and like a secret"

static gboolean has_same_secrets(CordonScanner *scanner, const CordonBase *base,
                                 CordonBaseView view, const char *path, GBytes *bytes)
{
    g_autoptr(GBytes) old = cordon_base_read(base, view, path, NULL);

    return old != NULL && cordon_scanner_find_new(scanner, bytes, old) == NULL;
}

gboolean cordon_later_has_new_secret(const CordonInventory *inventory, const CordonBase *base,
                                     const char *path, GBytes *bytes)
{
    CordonScanner *scanner = inventory->scanner;

    return g_bytes_get_size(bytes) > 0 && !cordon_inventory_includes(inventory, path) &&
           cordon_scanner_find(scanner, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) !=
               NULL &&
           !has_same_secrets(scanner, base, CORDON_BASE_CURRENT, path, bytes) &&
           !has_same_secrets(scanner, base, CORDON_BASE_ORIGINAL, path, bytes);
}

gboolean cordon_later_is_new_credential(const CordonInventory *inventory, const CordonBase *base,
                                        const char *path)
{
    return !cordon_base_lookup(base, CORDON_BASE_CURRENT, path, NULL) &&
           !cordon_base_lookup(base, CORDON_BASE_ORIGINAL, path, NULL) &&
           cordon_secret_names_match(inventory->credentials, path, FALSE) &&
           !cordon_inventory_includes(inventory, path);
}

static gboolean is_new_secret(const CordonInventory *inventory, const CordonBase *base,
                              const CordonEntry *entry)
{
    if (cordon_later_is_new_credential(inventory, base, entry->path))
        return TRUE;
    if (entry->scanner != NULL)
        return FALSE;

    g_autoptr(GBytes) bytes = cordon_read_beneath(entry->root, entry->path, COMPARED_MAX);
    return bytes == NULL || cordon_later_has_new_secret(inventory, base, entry->path, bytes);
}

gboolean cordon_later_screen(CordonInventory *inventory, const CordonBase *base)
{
    guint before = inventory->left_out->len;

    for (guint i = 0; i < inventory->entries->len; i++) {
        CordonEntry *entry = inventory->entries->pdata[i];

        if (entry->tracked && S_ISREG(entry->stamp.mode) &&
            !cordon_base_is_unchanged(base, entry->path, &entry->stamp) &&
            !cordon_inventory_includes(inventory, entry->path) &&
            is_new_secret(inventory, base, entry))
            cordon_inventory_withhold(inventory, entry, CORDON_OUT_CREDENTIAL, NEWLY_COMMITTED);
    }
    cordon_inventory_sweep(inventory);
    return inventory->left_out->len > before;
}

static void announce(const CordonInventory *inventory, const CordonBase *base, gboolean committed)
{
    g_autoptr(GString) line = g_string_new(NULL);
    guint count = 0;

    for (guint i = 0; i < inventory->left_out->len; i++) {
        const CordonLeftOut *out = inventory->left_out->pdata[i];

        if ((cordon_left_out_is_secret(out) || out->reason == CORDON_OUT_HIDDEN) &&
            (g_strcmp0(out->detail, NEWLY_COMMITTED) == 0) == committed &&
            cordon_base_boundary(base, out->path) != CORDON_BOUNDARY_WITHHELD &&
            count++ < NAMES_MAX)
            g_string_append_printf(line, "%s%s", count > 1 ? ", " : "", out->path);
    }
    if (count > NAMES_MAX)
        g_string_append_printf(line, " and %u more", count - NAMES_MAX);
    g_autofree char *shown = cordon_text_escape(line->str);

    if (count > 0)
        cordon_tell("left out %s (%s; `cordon cp` puts one in)", shown,
                    committed ? NEWLY_COMMITTED : "`cordon plan` says why");
}

void cordon_later_announce(const CordonInventory *inventory, const CordonBase *base)
{
    announce(inventory, base, FALSE);
    announce(inventory, base, TRUE);
}

CordonPolicy *cordon_later_policy(const CordonPolicy *policy, GError **error)
{
    g_autoptr(CordonPolicy) today = cordon_policy_refresh_hide(policy, error);

    if (today == NULL || (today->project != NULL && !cordon_hide_check(today, error)))
        return NULL;
    return g_steal_pointer(&today);
}

/* The workspace's patterns are written from the project's root, which may lie above @folder. */
static CordonGlobs *hide_in(const char *folder, const char *root, const CordonPolicy *policy,
                            GError **error)
{
    if (root == NULL || !cordon_path_is_within(folder, root))
        return cordon_hide_for_folder(folder, root, policy, error);
    CordonGlobs *hide = cordon_globs_new();

    cordon_globs_add_all(hide, policy->hide, root);
    cordon_globs_descend(hide, folder + strlen(root));
    return hide;
}

CordonInventory *cordon_later_list(const char *folder, const char *root, const CordonPolicy *policy,
                                   GError **error)
{
    g_autoptr(CordonPolicy) today = cordon_later_policy(policy, error);
    g_autoptr(CordonGlobs) hide = today ? hide_in(folder, root, today, error) : NULL;
    CordonProject *opened = hide ? cordon_project_open(folder, error) : NULL;
    g_autoptr(CordonInventory) inventory =
        opened ? cordon_inventory_new(opened, "copy", hide, NULL, FALSE, error) : NULL;

    if (inventory == NULL || root == NULL || !g_file_test(root, G_FILE_TEST_IS_DIR))
        return g_steal_pointer(&inventory);
    g_autoptr(CordonInventory) project = cordon_inventory_of_project(root, today, error);

    if (project == NULL)
        return NULL;
    cordon_copies_hide(project, inventory);
    return g_steal_pointer(&inventory);
}
