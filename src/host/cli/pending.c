#include "cli/pending.h"

#include "base/error.h"
#include "discover/project.h"

CordonWorkspace *cordon_pending_find(const CordonArgs *args, CordonFind how, GError **error)
{
    return cordon_pending_find_named(args->words[0], how, error);
}

CordonWorkspace *cordon_pending_find_named(const char *name, CordonFind how, GError **error)
{
    g_autofree char *project = name == NULL ? cordon_project_find_root(NULL, error) : NULL;

    return name != NULL || project != NULL ? cordon_workspace_find(name, project, how, error)
                                           : NULL;
}

gboolean cordon_pending_go_on(const CordonWorkspace *workspace, GError **unfinished, GError **error)
{
    if (*unfinished == NULL || (cordon_workspace_has_changes(workspace) && workspace->reading >= 0))
        return TRUE;
    g_propagate_error(error, g_steal_pointer(unfinished));
    return FALSE;
}

int cordon_pending_finish(GError **unfinished, GError **error)
{
    if (*error == NULL && *unfinished != NULL)
        g_propagate_error(error, g_steal_pointer(unfinished));
    return cordon_pending_status(error);
}

int cordon_pending_status(GError *const *error)
{
    if (*error == NULL)
        return 0;
    return g_error_matches(*error, CORDON_ERROR, CORDON_ERROR_CONFLICT) ? 1 : CORDON_EXIT_FAILURE;
}
