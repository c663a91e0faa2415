#include "git/repository.h"

#include "base/error.h"

#define OUTPUT_MAX (128 * 1024 * 1024)

/* Git lists a whole tree in memory before it prints, and ten small objects can make 10^9 paths. */
static const CordonGitLimits guest_limits = { .memory = G_GUINT64_CONSTANT(2) << 30,
                                              .seconds = CORDON_GUEST_GIT_SECONDS };

void cordon_repository_setenv(CordonRepository *repository, const char *name, const char *value)
{
    repository->env = g_environ_setenv(repository->env, name, value, TRUE);
    repository->git.env = (const char *const *)repository->env;
}

CordonRepository *cordon_repository_new(CordonProject *project, const char *quarantine,
                                        GError **error)
{
    if (project->git_dir == NULL) {
        cordon_fail(error, "%s is not a git repository", project->root);
        cordon_project_free(project);
        return NULL;
    }

    CordonRepository *repository = g_new0(CordonRepository, 1);
    repository->project = project;
    repository->git.view = &repository->project->view;
    if (quarantine != NULL) {
        g_autofree char *own = g_build_filename(quarantine, "objects", NULL);
        g_autofree char *escaped = g_strescape(repository->project->common_dir, NULL);
        g_autofree char *borrowed = g_strdup_printf("\"%s/objects\"", escaped);

        cordon_repository_setenv(repository, "GIT_OBJECT_DIRECTORY", own);
        cordon_repository_setenv(repository, "GIT_ALTERNATE_OBJECT_DIRECTORIES", borrowed);
        cordon_repository_setenv(repository, "GIT_ALLOC_LIMIT", "1g");
        repository->git.limits = guest_limits;
    }
    return repository;
}

void cordon_repository_free(CordonRepository *repository)
{
    cordon_project_free(repository->project);
    g_strfreev(repository->env);
    g_free(repository);
}

GBytes *cordon_repository_run(const CordonRepository *repository, const char *const *args,
                              const GString *input, GError **error)
{
    CordonGit git = repository->git;

    git.input = input;
    git.limits.output = OUTPUT_MAX;
    return cordon_git_run(&git, args, error);
}

char *cordon_repository_ask(const CordonRepository *repository, const char *const *args,
                            GError **error)
{
    g_autoptr(GBytes) output = cordon_repository_run(repository, args, NULL, error);

    return output != NULL ? g_strchomp(g_strdup(cordon_git_text(output))) : NULL;
}

GStrv cordon_repository_ask_lines(const CordonRepository *repository, const char *const *args,
                                  const GString *input, GError **error)
{
    g_autoptr(GBytes) output = cordon_repository_run(repository, args, input, error);

    return output != NULL ? g_strsplit(cordon_git_text(output), "\n", -1) : NULL;
}

gboolean cordon_repository_is_ancestor(const CordonRepository *repository, const char *ancestor,
                                       const char *commit)
{
    g_autofree char *nothing = cordon_repository_ask(
        repository, CORDON_STRV("merge-base", "--is-ancestor", ancestor, commit), NULL);

    return nothing != NULL;
}
