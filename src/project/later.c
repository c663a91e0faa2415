#include "project/later.h"

#include "base/text.h"
#include "project/copies.h"

#define NAMES_MAX 5

void cordon_later_announce(const CordonInventory *inventory, const CordonBase *base)
{
    g_autoptr(GString) line = g_string_new(NULL);
    guint count = 0;

    for (guint i = 0; i < inventory->left_out->len; i++) {
        const CordonLeftOut *out = inventory->left_out->pdata[i];

        if ((cordon_left_out_is_secret(out) || out->reason == CORDON_OUT_HIDDEN) &&
            cordon_base_boundary(base, out->path) != CORDON_BOUNDARY_WITHHELD &&
            count++ < NAMES_MAX)
            g_string_append_printf(line, "%s%s", count > 1 ? ", " : "", out->path);
    }
    if (count > NAMES_MAX)
        g_string_append_printf(line, " and %u more", count - NAMES_MAX);
    g_autofree char *shown = cordon_text_escape(line->str);

    if (count > 0)
        cordon_say("left out %s (`cordon plan` says why; `cordon cp` puts one in)", shown);
}

CordonInventory *cordon_later_list(CordonProject *folder, CordonGlobs *hide, const char *root,
                                   const CordonPolicy *policy, GError **error)
{
    g_autoptr(CordonInventory) inventory = cordon_inventory_new(folder, "copy", hide, NULL, error);

    if (inventory == NULL || root == NULL || policy->hide->len == 0)
        return g_steal_pointer(&inventory);
    g_autoptr(CordonInventory) project = cordon_inventory_of_project(root, policy, error);

    if (project == NULL)
        return NULL;
    cordon_copies_hide(project, inventory);
    return g_steal_pointer(&inventory);
}
