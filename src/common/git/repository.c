#include "git/repository.h"

#include "base/error.h"

#include <string.h>
#include <sys/resource.h>

#define OUTPUT_MAX (128 * 1024 * 1024)
#define GUEST_MEMORY_MAX (G_GUINT64_CONSTANT(2) << 30)
#define GUEST_SECONDS_MAX 1200

/* Git lists a whole tree in memory before it prints, and ten small objects can make 10^9 paths. */
static void limit_resources(void *data G_GNUC_UNUSED)
{
    /* These fail only where a lower limit is in force already. */
    setrlimit(RLIMIT_DATA, &(struct rlimit){ GUEST_MEMORY_MAX, GUEST_MEMORY_MAX });
    setrlimit(RLIMIT_CPU, &(struct rlimit){ GUEST_SECONDS_MAX, GUEST_SECONDS_MAX });
}

void cordon_repository_setenv(CordonRepository *repository, const char *name, const char *value)
{
    repository->env = g_environ_setenv(repository->env, name, value, TRUE);
    repository->git.env = (const char *const *)repository->env;
}

CordonRepository *cordon_repository_open(const char *root, const char *quarantine, GError **error)
{
    g_autoptr(CordonProject) project = cordon_project_open(root, error);

    if (project == NULL)
        return NULL;
    if (project->git_dir == NULL) {
        cordon_fail(error, "%s is not a git repository", root);
        return NULL;
    }

    CordonRepository *repository = g_new0(CordonRepository, 1);
    repository->project = g_steal_pointer(&project);
    repository->git.git_dir = repository->project->git_dir;
    repository->git.user_config = TRUE;
    if (quarantine != NULL) {
        g_autofree char *own = g_build_filename(quarantine, "objects", NULL);
        g_autofree char *escaped = g_strescape(repository->project->common_dir, NULL);
        g_autofree char *borrowed = g_strdup_printf("\"%s/objects\"", escaped);

        cordon_repository_setenv(repository, "GIT_OBJECT_DIRECTORY", own);
        cordon_repository_setenv(repository, "GIT_ALTERNATE_OBJECT_DIRECTORIES", borrowed);
        cordon_repository_setenv(repository, "GIT_ALLOC_LIMIT", "1g");
        repository->git.setup = limit_resources;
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
    g_autoptr(GBytes) bytes = input != NULL ? g_bytes_new_static(input->str, input->len) : NULL;
    g_auto(CordonOutput) output = { 0 };

    if (!cordon_git_run(&repository->git, args, bytes, OUTPUT_MAX, &output, error))
        return NULL;
    if (output.status == 0)
        return g_steal_pointer(&output.out);
    cordon_fail(error, "git %s failed: %s", args[0], output.err);
    return NULL;
}

char *cordon_repository_ask(const CordonRepository *repository, const char *const *args,
                            GError **error)
{
    g_autoptr(GBytes) output = cordon_repository_run(repository, args, NULL, error);

    if (output == NULL)
        return NULL;
    return g_strchomp(g_strdup(g_bytes_get_size(output) > 0 ? g_bytes_get_data(output, NULL) : ""));
}

gboolean cordon_repository_is_ancestor(const CordonRepository *repository, const char *ancestor,
                                       const char *commit)
{
    g_autofree char *nothing = cordon_repository_ask(
        repository, CORDON_STRV("merge-base", "--is-ancestor", ancestor, commit), NULL);

    return nothing != NULL;
}

GPtrArray *cordon_repository_split(GBytes *output)
{
    GPtrArray *strings = g_ptr_array_new();
    gsize size;
    const char *data = g_bytes_get_data(output, &size);

    for (gsize at = 0; at < size; at += strlen(data + at) + 1)
        g_ptr_array_add(strings, (gpointer)(data + at));
    return strings;
}
