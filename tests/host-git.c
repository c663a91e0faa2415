/* host-git PROJECT ARGS...: runs git as cordon would, so that tests of that need no machine. */
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "discover/project.h"

static int run(char **argv, GError **error)
{
    g_autoptr(CordonProject) project = cordon_project_open(argv[1], error);
    int status = -1;

    if (project == NULL)
        return -1;

    const CordonGit git = { .view = &project->view,
                            .work_tree = project->root,
                            .fds = (int[]){ STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO },
                            .n_fds = 3,
                            .worst_status = G_MAXINT,
                            .status = &status };
    g_autoptr(GBytes) done = cordon_git_run(&git, (const char *const *)argv + 2, error);

    return done != NULL ? status : -1;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    int status = argc > 2 ? run(argv, &error) : -1;

    if (status < 0)
        fprintf(stderr, "%s\n", error != NULL ? error->message : "usage: host-git PROJECT ARGS...");
    return status < 0 ? CORDON_EXIT_FAILURE : status;
}
