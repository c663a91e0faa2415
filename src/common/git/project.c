#include "git/project.h"

void cordon_project_free(CordonProject *project)
{
    g_free(project->root);
    g_free(project->git_dir);
    g_free(project->common_dir);
    g_free(project->unfollowed);
    g_free(project->unfollowed_dir);
    g_strfreev(project->links);
    cordon_git_view_clear(&project->view);
    g_free(project);
}
