#include "git/private.h"

#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"

/* A slow disk or a busy machine makes git wait much longer than it works. */
#define WAIT_PER_SECOND 10

/*
 * Defaults that would start something, and a second line of defence should git enter a submodule
 * and read the settings there.
 */
static const char *const harmless[] = {
    "--no-pager", "--no-replace-objects",
    "-c",         "core.fsmonitor=false",
    "-c",         "core.hooksPath=/dev/null",
    "-c",         "diff.ignoreSubmodules=dirty",
    "-c",         "gc.auto=0",
    "-c",         "maintenance.auto=false",
    NULL,
};

static const char *const fixed_env[] = {
    "LC_ALL=C",
    "PATH=/usr/bin:/bin",
    "GIT_CONFIG_NOSYSTEM=1",
    "GIT_OPTIONAL_LOCKS=0",
    "GIT_TERMINAL_PROMPT=0",
    "GIT_NO_LAZY_FETCH=1",
    "GIT_ALLOW_PROTOCOL=none",
    NULL,
};

static void add_variable(GStrvBuilder *env, const char *name, const char *value)
{
    g_autofree char *pair = g_strconcat(name, "=", value, NULL);

    if (value)
        g_strv_builder_add(env, pair);
}

static char **make_env(const CordonGit *git, const char *view, guint config_fd)
{
    g_autoptr(GStrvBuilder) env = g_strv_builder_new();
    g_autofree char *config = g_strdup_printf("/proc/self/fd/%u", config_fd);

    g_strv_builder_addv(env, (const char **)fixed_env);
    add_variable(env, "GIT_DIR", git->git_dir ? git->git_dir : "/dev/null");
    add_variable(env, "GIT_COMMON_DIR", view);
    add_variable(env, "GIT_WORK_TREE", git->work_tree);
    add_variable(env, "GIT_CONFIG_GLOBAL", config);
    add_variable(env, "GIT_ATTR_NOSYSTEM", git->user_config ? NULL : "1");
    if (git->env)
        g_strv_builder_addv(env, (const char **)git->env);
    return g_strv_builder_end(env);
}

/* A short pattern can keep git matching for hours, and a named pipe waiting for ever. */
static void limit_time(void *data)
{
    guint seconds = GPOINTER_TO_UINT(data);

    setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_sec = seconds }, NULL);
    alarm(seconds * WAIT_PER_SECOND);
}

static gboolean check_in_time(const CordonGit *git, int status, GError **error)
{
    if (git->seconds > 0 && status == 128 + SIGPROF)
        return cordon_fail(error,
                           "git takes too long, over %u seconds; look for a pattern with many "
                           "\"*\" in a .gitignore or .gitattributes",
                           git->seconds);
    if (git->seconds > 0 && status == 128 + SIGALRM)
        return cordon_fail(error,
                           "git did not answer in %u seconds; look for a named pipe in place of "
                           "one of its files",
                           git->seconds * WAIT_PER_SECOND);
    return TRUE;
}

gboolean cordon_git_exec(const CordonGit *git, const char *view, const char *config,
                         const char *const *args, GBytes *input, gsize limit, CordonOutput *output,
                         GError **error)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    const char *dir = git->dir ? git->dir : git->work_tree;
    cordon_autofd int settings = cordon_memory_file(config, strlen(config));
    int fds[CORDON_SPAWN_MAX_FDS] = { -1, -1, -1 };
    guint last = MAX(git->n_fds, 3);

    g_assert(last < CORDON_SPAWN_MAX_FDS);
    if (settings < 0)
        return cordon_fail_errno(error, "cannot start git");
    for (guint i = 0; i < git->n_fds; i++)
        fds[i] = git->fds[i];
    fds[last] = settings;
    g_strv_builder_add(words, "git");
    g_strv_builder_addv(words, (const char **)harmless);
    g_strv_builder_addv(words, (const char **)args);

    g_auto(GStrv) argv = g_strv_builder_end(words);
    g_auto(GStrv) env = make_env(git, view, last);
    CordonSpawn how = {
        .argv = (const char *const *)argv,
        .env = (const char *const *)env,
        .dir = dir ? dir : "/",
        .fds = fds,
        .n_fds = last + 1,
        .new_session = TRUE, /* a closed terminal must not cut collection short */
        .setup = git->seconds > 0 ? limit_time : git->setup,
        .data = git->seconds > 0 ? GUINT_TO_POINTER(git->seconds) : git->data,
    };
    return cordon_run(&how, input, limit, output, error) &&
           check_in_time(git, output->status, error);
}

gboolean cordon_git_run(const CordonGit *git, const char *const *args, GBytes *input, gsize limit,
                        CordonOutput *output, GError **error)
{
    const char *foreign = git->ours ? NULL : git->git_dir;
    g_autoptr(GPtrArray) settings = cordon_git_config_load(foreign, git->user_config, error);
    g_autofree char *view = settings && foreign ? cordon_git_view(foreign, error) : NULL;

    if (settings == NULL || (foreign != NULL && view == NULL))
        return FALSE;

    g_autofree char *config = cordon_git_view_config(settings, git);
    return cordon_git_exec(git, view, config, args, input, limit, output, error);
}

GBytes *cordon_git(const CordonGit *git, const char *const *args, GBytes *input, GError **error)
{
    g_auto(CordonOutput) output = { 0 };

    if (!cordon_git_run(git, args, input, 1 << 30, &output, error))
        return NULL;
    if (output.status == 0)
        return g_steal_pointer(&output.out);
    cordon_fail(error, "git %s failed: %s", args[0], output.err);
    return NULL;
}
