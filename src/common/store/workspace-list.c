/* Questions about all workspaces at once. */
#include "store/workspace-private.h"

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/json.h"

static int compare_age(gconstpointer a, gconstpointer b)
{
    gint64 first = (*(CordonWorkspace *const *)a)->created,
           second = (*(CordonWorkspace *const *)b)->created;

    return (first > second) - (first < second);
}

/* @wanted sees only the folder, so that old records cost a new run next to nothing. */
static GPtrArray *list_where(const char *project, gboolean (*wanted)(const CordonWorkspace *))
{
    GPtrArray *list = g_ptr_array_new_with_free_func((GDestroyNotify)cordon_workspace_free);
    g_autofree char *parent = cordon_dir_path(CORDON_DIR_STATE, "workspaces", NULL);
    g_autoptr(GDir) dir = g_dir_open(parent, 0, NULL);
    const char *name;

    while (dir != NULL && (name = g_dir_read_name(dir)) != NULL) {
        g_autoptr(CordonWorkspace) unread = cordon_workspace_new(name);
        if (wanted != NULL && !wanted(unread))
            continue;

        g_autoptr(CordonWorkspace) workspace = cordon_workspace_load(name, NULL);
        if (workspace != NULL && (project == NULL || g_strcmp0(project, workspace->project) == 0))
            g_ptr_array_add(list, g_steal_pointer(&workspace));
    }
    g_ptr_array_sort(list, compare_age);
    return list;
}

GPtrArray *cordon_workspace_list(const char *project)
{
    return list_where(project, NULL);
}

static gboolean is_unapplied(const CordonWorkspace *workspace)
{
    return cordon_workspace_has_changes(workspace) ||
           (cordon_workspace_has(workspace, CORDON_MARK_USED) &&
            !cordon_workspace_is_locked(workspace) &&
            !cordon_workspace_has(workspace, "machine/memory") &&
            cordon_workspace_check_here(workspace, NULL));
}

GPtrArray *cordon_workspace_list_unapplied(const char *project)
{
    return list_where(project, is_unapplied);
}

static gboolean may_have_changes(const CordonWorkspace *workspace)
{
    return cordon_workspace_has_changes(workspace) ||
           (cordon_workspace_has(workspace, CORDON_MARK_USED) &&
            !cordon_workspace_has(workspace, CORDON_MARK_COLLECTED) &&
            cordon_workspace_check_here(workspace, NULL));
}

CordonWorkspace *cordon_workspace_find(const char *name, const char *project, CordonFind how,
                                       GError **error)
{
    if (name != NULL)
        return cordon_workspace_load(name, error);

    g_autoptr(GPtrArray) list = cordon_workspace_list(project);
    g_autoptr(GString) names = g_string_new(NULL);
    guint n_pending = 0, found = 0;

    for (guint i = 0; i < list->len; i++) {
        const CordonWorkspace *workspace = list->pdata[i];
        if (may_have_changes(workspace)) {
            g_string_append_printf(names, "%s%s", n_pending++ > 0 ? ", " : "", workspace->name);
            found = i;
        }
    }
    if (n_pending == 1)
        return g_ptr_array_steal_index(list, found);
    if (n_pending > 1)
        cordon_fail(error, "several workspaces have changes to this project (%s); name one",
                    names->str);
    else if (how == CORDON_FIND_LATEST && list->len > 0)
        return g_ptr_array_steal_index(list, list->len - 1);
    else
        g_set_error(error, CORDON_ERROR, CORDON_ERROR_NOT_FOUND, "this project has no %s",
                    how == CORDON_FIND_LATEST ? "runs yet" : "pending changes");
    return NULL;
}

GHashTable *cordon_workspace_pins(GError **error)
{
    g_autoptr(GHashTable) pins =
        g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, NULL);
    g_autofree char *parent = cordon_dir_path(CORDON_DIR_STATE, "workspaces", NULL);
    g_auto(GStrv) names = cordon_list_folder(parent, error);

    for (char **name = names; name != NULL && *name != NULL; name++) {
        g_autoptr(CordonWorkspace) unread = cordon_workspace_new(*name);

        if (cordon_workspace_lacks(unread, CORDON_WORKSPACE_FACTS))
            continue;

        /* One that cannot be read may need any image, and its disk is of no use without it. */
        g_autoptr(CordonWorkspace) workspace = cordon_workspace_load(*name, error);
        if (workspace == NULL)
            return NULL;
        if (cordon_workspace_state(workspace) == CORDON_WORKSPACE_CLOSED &&
            !cordon_workspace_has_changes(workspace))
            continue;

        json_t *machine = json_object_get(workspace->facts, "machine");
        g_auto(GStrv) images = cordon_json_to_strv(json_object_get(machine, "images"));
        char *kernel = cordon_json_to_bytes(json_object_get(machine, "kernel"));
        if (kernel != NULL)
            g_hash_table_add(pins, kernel);
        for (gsize n = 0; images[n] != NULL; n++)
            g_hash_table_add(pins, g_strdup(images[n]));
    }
    return names != NULL ? g_steal_pointer(&pins) : NULL;
}
