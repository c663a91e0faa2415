#include "base/git.h"

#include "base/error.h"

static const char *const harmless[] = {
    "--no-pager", "--no-replace-objects",
    "-c",         "core.fsmonitor=false",
    "-c",         "core.hooksPath=/dev/null",
    "-c",         "protocol.allow=never",
    "-c",         "gc.auto=0",
    "-c",         "maintenance.auto=false",
    "-c",         "log.showSignature=false",
    "-c",         "core.alternateRefsCommand=true",
    NULL,
};

/* GIT_ALLOW_PROTOCOL outranks a repository's protocol.NAME.allow, which -c above does not. */
static const char *const fixed_env[] = {
    "LC_ALL=C",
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

static char **make_env(const CordonGit *git)
{
    g_autoptr(GStrvBuilder) env = g_strv_builder_new();

    g_strv_builder_addv(env, (const char **)fixed_env);
    add_variable(env, "PATH", "/usr/bin:/bin");
    add_variable(env, "GIT_DIR", git->git_dir ? git->git_dir : "/dev/null");
    add_variable(env, "GIT_WORK_TREE", git->work_tree);
    if (git->user_config) {
        for (const char *const *name =
                 CORDON_STRV("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM");
             *name; name++)
            add_variable(env, *name, g_getenv(*name));
    } else {
        g_strv_builder_add_many(env, "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1",
                                "GIT_ATTR_NOSYSTEM=1", NULL);
    }
    if (git->env)
        g_strv_builder_addv(env, (const char **)git->env);
    return g_strv_builder_end(env);
}

gboolean cordon_git_run(const CordonGit *git, const char *const *args, GBytes *input, gsize limit,
                        CordonOutput *output, GError **error)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    const char *dir = git->dir ? git->dir : git->work_tree;

    g_strv_builder_add(words, "git");
    g_strv_builder_addv(words, (const char **)harmless);
    g_strv_builder_addv(words, (const char **)args);

    g_auto(GStrv) argv = g_strv_builder_end(words);
    g_auto(GStrv) env = make_env(git);
    CordonSpawn how = {
        .argv = (const char *const *)argv,
        .env = (const char *const *)env,
        .dir = dir ? dir : "/",
        .fds = git->fds,
        .n_fds = git->n_fds,
        .new_session = TRUE, /* a closed terminal must not cut collection short */
        .setup = git->setup,
        .data = git->data,
    };
    return cordon_run(&how, input, limit, output, error);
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
