#include "project/later.h"

#include <string.h>

#include "base/notice.h"
#include "base/path.h"
#include "base/text.h"
#include "discover/project.h"
#include "policy/nearby.h"
#include "project/copies.h"
#include "project/hide.h"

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
        cordon_tell("left out %s (`cordon plan` says why; `cordon cp` puts one in)", shown);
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
        opened ? cordon_inventory_new(opened, "copy", hide, NULL, error) : NULL;

    if (inventory == NULL || root == NULL || !g_file_test(root, G_FILE_TEST_IS_DIR))
        return g_steal_pointer(&inventory);
    g_autoptr(CordonInventory) project = cordon_inventory_of_project(root, today, error);

    if (project == NULL)
        return NULL;
    cordon_copies_hide(project, inventory);
    return g_steal_pointer(&inventory);
}
