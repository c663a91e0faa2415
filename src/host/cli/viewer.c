/*
 * These settings are shell commands, as in git, and nothing of a guest's or a project's is ever
 * added to one. They run in "/": in the project, a pager such as delta would read the repository's
 * settings, and an editor the files that the guest wrote.
 */
#include "cli/viewer.h"

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/process.h"
#include "discover/config.h"
#include "print/print.h"

#include <signal.h>
#include <unistd.h>

#define CANNOT_RUN 126

/* The tools that git knows by a name other than their command. */
static const struct {
    const char *name, *program, *options;
} tools[] = {
    { "bc", "bcompare", "" },
    { "bc3", "bcompare", "" },
    { "bc4", "bcompare", "" },
    { "gvimdiff", "gvim", "-R -f -d" },
    { "nvimdiff", "nvim", "-R -d" },
    { "vimdiff", "vim", "-R -f -d" },
    { "vscode", "code", "--wait --diff" },
};

/* Ctrl-C belongs to the viewer while it runs, so cordon and the shell both sit it out. */
static int run(const char *command, char **env, int input, int output, GError **error)
{
    g_autofree char *script = g_strconcat("trap : INT; ", command, NULL);
    GPid pid = cordon_spawn(&(CordonSpawn){ .argv = CORDON_STRV("/bin/sh", "-c", script),
                                            .env = (const char *const *)env,
                                            .dir = "/",
                                            .fds = (int[]){ input, output, STDERR_FILENO },
                                            .n_fds = 3 },
                            error);
    if (pid < 0)
        return -1;

    void (*handler)(int) = signal(SIGINT, SIG_IGN);
    int status = cordon_wait(pid);
    signal(SIGINT, handler);
    return status;
}

static gboolean is_among(const char *value, const char *const *words)
{
    g_autofree char *lower = g_ascii_strdown(value, -1);

    return g_strv_contains(words, lower);
}

/* Returns: (nullable): the pager of `git diff`, short of $PAGER; "" for none at all. */
static char *find_git_pager(void)
{
    g_autoptr(GPtrArray) settings = cordon_git_config_load(NULL, NULL);
    const char *own = settings != NULL ? cordon_git_config_get(settings, "pager.diff") : NULL;

    if (own != NULL && is_among(own, CORDON_STRV("false", "no", "off", "0", "")))
        return g_strdup("");
    if (g_getenv("GIT_PAGER") != NULL)
        return g_strdup(g_getenv("GIT_PAGER"));
    if (own != NULL && !is_among(own, CORDON_STRV("true", "yes", "on", "1")))
        return g_strdup(own);
    return g_strdup(settings != NULL ? cordon_git_config_get(settings, "core.pager") : NULL);
}

static char *find_plain_pager(void)
{
    g_autofree char *less = cordon_find_program("less", "less", NULL);

    if (g_getenv("PAGER") != NULL)
        return g_strdup(g_getenv("PAGER"));
    return g_strdup(less != NULL ? "less -R" : "");
}

gboolean cordon_viewer_page(int fd, const GString *text, gboolean fits)
{
    g_autofree char *pager = find_git_pager();

    if (pager == NULL && !fits)
        pager = find_plain_pager();
    if (pager == NULL || *g_strstrip(pager) == '\0')
        return FALSE;

    g_auto(GStrv) env = g_environ_setenv(g_get_environ(), "LESS", "FRX", FALSE);
    cordon_autofd int input = cordon_memory_file(text->str, text->len);
    int status = input >= 0 ? run(pager, env, input, fd, NULL) : -1;

    /* A question may follow, and must not be about what nobody saw. */
    if (status != 0 && status != 128 + SIGINT && status != 128 + SIGPIPE) {
        cordon_say("your pager failed, so this is shown without it: %s", pager);
        return FALSE;
    }
    return TRUE;
}

static const char *tool_setting(const GPtrArray *settings, const char *name, const char *key)
{
    g_autofree char *own = g_strjoin(".", "difftool", name, key, NULL);
    g_autofree char *shared = g_strjoin(".", "mergetool", name, key, NULL);
    const char *value = cordon_git_config_get(settings, own);

    return value != NULL ? value : cordon_git_config_get(settings, shared);
}

static char *make_tool_command(const GPtrArray *settings, const char *name)
{
    const char *path = tool_setting(settings, name, "path"), *program = name, *options = "";

    for (gsize i = 0; i < G_N_ELEMENTS(tools); i++) {
        if (g_str_equal(tools[i].name, name)) {
            program = tools[i].program;
            options = tools[i].options;
        }
    }

    g_autofree char *quoted = g_shell_quote(path != NULL ? path : program);
    return g_strdup_printf("%s %s \"$LOCAL\" \"$REMOTE\"", quoted, options);
}

char *cordon_viewer_find_tool(const char *name, GError **error)
{
    g_autoptr(GPtrArray) settings = cordon_git_config_load(NULL, error);

    if (settings == NULL)
        return NULL;
    if (name == NULL)
        name = cordon_git_config_get(settings, "diff.tool");
    if (name == NULL)
        name = cordon_git_config_get(settings, "merge.tool");
    if (name == NULL || *name == '\0') {
        cordon_fail(error, "you have no diff tool, and a project's is not used; pass --tool=NAME, "
                           "or run `git config --global diff.tool NAME`");
        return NULL;
    }

    const char *command = tool_setting(settings, name, "cmd");
    return command != NULL ? g_strdup(command) : make_tool_command(settings, name);
}

gboolean cordon_viewer_compare(const char *command, const char *old, const char *new,
                               GError **error)
{
    g_auto(GStrv) env = g_environ_setenv(g_get_environ(), "LOCAL", old, TRUE);

    for (const char *const *name = CORDON_STRV("REMOTE", "MERGED", "BASE"); *name != NULL; name++)
        env = g_environ_setenv(env, *name, new, TRUE);

    /* Many a tool exits with 1 to say that the files differ. */
    int status = run(command, env, STDIN_FILENO, STDOUT_FILENO, error);
    if (status < 0 && *error != NULL)
        return FALSE;
    return (status >= 0 && status < CANNOT_RUN) ||
           cordon_fail(error, "your diff tool %s: %s",
                       status > 128 ? "was interrupted"
                                    : "cannot be run; check its settings in git",
                       command);
}
