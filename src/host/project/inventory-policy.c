/* What a policy's `hide` and `include` mean for one folder. */
#include "project/inventory.h"

#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "discover/project.h"
#include "policy/nearby.h"

char *cordon_read_only_path(const char *folder, const char *root, const char *included)
{
    g_autofree char *full = g_canonicalize_filename(included, root), *real = realpath(folder, NULL);
    const char *top = real != NULL && cordon_path_is_within(full, real) ? real : folder;

    return cordon_path_is_within(full, top) ? g_strconcat(".", full + strlen(top), NULL) : NULL;
}

/* Returns: the policy's --include paths, less those that are meant for a --ro folder. */
static GPtrArray *own_includes(const char *root, const CordonPolicy *policy)
{
    GPtrArray *own = g_ptr_array_new();

    for (guint i = 0; i < policy->include->len; i++) {
        g_autofree char *elsewhere = NULL;

        for (guint j = 0; elsewhere == NULL && j < policy->ro->len; j++)
            elsewhere =
                cordon_read_only_path(policy->ro->pdata[j], root, policy->include->pdata[i]);
        if (elsewhere == NULL)
            g_ptr_array_add(own, policy->include->pdata[i]);
    }
    return own;
}

CordonInventory *cordon_inventory_of_project(const char *root, const CordonPolicy *policy,
                                             GError **error)
{
    g_autoptr(CordonGlobs) hide = cordon_globs_new();
    g_autoptr(GPtrArray) include = own_includes(root, policy);
    CordonProject *project = cordon_project_open(root, error);

    cordon_globs_add_all(hide, policy->hide, root);
    return project
               ? cordon_inventory_new(project, "project", hide, include, !policy->no_hooks, error)
               : NULL;
}

CordonGlobs *cordon_hide_for_folder(const char *folder, const char *root,
                                    const CordonPolicy *policy, GError **error)
{
    g_autofree char *around = cordon_project_find_root(folder, error);
    g_autoptr(GPtrArray) own = around ? cordon_policy_hide_of_folder(folder, around, error) : NULL;

    if (own == NULL)
        return NULL;
    CordonGlobs *hide = cordon_globs_new();

    cordon_globs_add_all(hide, policy->hide, root);
    cordon_globs_add_all(hide, own, folder);
    return hide;
}
