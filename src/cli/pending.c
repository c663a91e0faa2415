#include "cli/pending.h"

#include "base/error.h"
#include "project/project.h"

CordonWorkspace *cordon_pending_find(const CordonArgs *args, CordonFind how, GError **error)
{
    const char *name = args->words[0];
    g_autofree char *project = name == NULL ? cordon_project_find_root(NULL, error) : NULL;

    return name != NULL || project != NULL ? cordon_workspace_find(name, project, how, error)
                                           : NULL;
}

int cordon_pending_status(GError *const *error)
{
    if (*error == NULL)
        return 0;
    return g_error_matches(*error, CORDON_ERROR, CORDON_ERROR_CONFLICT) ? 1 : CORDON_EXIT_FAILURE;
}
