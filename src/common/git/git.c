#include "git/git.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "os/os.h"

#define OUTPUT_MAX ((gsize)1 << 30)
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
    "GIT_ATTR_NOSYSTEM=1",
    "GIT_FLUSH=0",
    "GIT_OPTIONAL_LOCKS=0",
    "GIT_TERMINAL_PROMPT=0",
    "GIT_NO_LAZY_FETCH=1",
    "GIT_ALLOW_PROTOCOL=none",
    NULL,
};

/* A view's texts reach git as files, which may need the descriptors after the caller's. */
enum {
    CONFIG,
    EXCLUDES,
    ATTRIBUTES,
    TEXTS
};

typedef struct {
    CordonOsNamedFile files[TEXTS];
    guint first_fd;
} Texts;

static void texts_clear(Texts *texts)
{
    for (int i = 0; i < TEXTS; i++)
        cordon_os_named_file_clear(&texts->files[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Texts, texts_clear)

void cordon_git_view_clear(CordonGitView *view)
{
    g_free(view->git_dir);
    g_free(view->common_dir);
    g_free(view->config);
    g_clear_pointer(&view->excludes, g_bytes_unref);
    g_clear_pointer(&view->more_excludes, g_bytes_unref);
    g_clear_pointer(&view->attributes, g_bytes_unref);
    g_free(view->excludes_file);
    g_free(view->fault);
    *view = (CordonGitView){ 0 };
}

static void add_variable(GStrvBuilder *env, const char *name, const char *value)
{
    g_autofree char *pair = g_strconcat(name, "=", value, NULL);

    if (value)
        g_strv_builder_add(env, pair);
}

static char **make_env(const CordonGit *git, const CordonGitView *view, const char *config)
{
    g_autoptr(GStrvBuilder) env = g_strv_builder_new();

    g_strv_builder_addv(env, (const char **)fixed_env);
    add_variable(env, "GIT_DIR", view->git_dir ? view->git_dir : "/dev/null");
    add_variable(env, "GIT_COMMON_DIR", view->common_dir);
    add_variable(env, "GIT_WORK_TREE", git->work_tree);
    add_variable(env, "GIT_CONFIG_GLOBAL", config);
    if (git->env)
        g_strv_builder_addv(env, (const char **)git->env);
    return g_strv_builder_end(env);
}

static char **make_argv(const char *const *args)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();

    g_strv_builder_add(words, "git");
    g_strv_builder_addv(words, (const char **)harmless);
    g_strv_builder_addv(words, (const char **)args);
    return g_strv_builder_end(words);
}

static void append_rules(GString *text, GBytes *rules)
{
    if (rules != NULL && g_bytes_get_size(rules) > 0) {
        g_string_append_len(text, g_bytes_get_data(rules, NULL), (gssize)g_bytes_get_size(rules));
        g_string_append_c(text, '\n');
    }
}

static gboolean hold(Texts *texts, int which, const GString *text)
{
    return cordon_os_named_file(&texts->files[which], text->str, text->len,
                                (int)texts->first_fd + which) == 0;
}

static gboolean hold_rules(Texts *texts, int which, GBytes *first, GBytes *second)
{
    g_autoptr(GString) text = g_string_new(NULL);

    append_rules(text, first);
    append_rules(text, second);
    return hold(texts, which, text);
}

static void append_path(GString *config, const char *key, const char *path)
{
    g_autoptr(GString) quoted = g_string_new(path);

    g_string_replace(quoted, "\\", "\\\\", 0);
    g_string_replace(quoted, "\"", "\\\"", 0);
    g_string_replace(quoted, "\n", "\\n", 0);
    g_string_append_printf(config, "[core]\n\t%s = \"%s\"\n", key, quoted->str);
}

static gboolean hold_texts(Texts *texts, const CordonGitView *view)
{
    g_autoptr(GString) config = g_string_new(view->config);

    if (!hold_rules(texts, EXCLUDES, view->excludes, view->more_excludes) ||
        !hold_rules(texts, ATTRIBUTES, view->attributes, NULL))
        return FALSE;
    append_path(config, "excludesfile", texts->files[EXCLUDES].path);
    append_path(config, "attributesfile", texts->files[ATTRIBUTES].path);
    return hold(texts, CONFIG, config);
}

/* It fails only where the limit in force is lower already. */
static void lower(int resource, guint64 limit)
{
    if (limit > 0)
        setrlimit(resource, &(struct rlimit){ limit, limit });
}

static void impose_limits(void *data)
{
    const CordonGit *git = data;

    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
    lower(RLIMIT_FSIZE, git->n_fds > 1 && git->fds[1] >= 0 ? git->limits.output : 0);
    lower(RLIMIT_DATA, git->limits.memory);
    lower(RLIMIT_CPU, git->limits.seconds);
    /* A short pattern can keep git matching for hours, and a named pipe waiting for ever. */
    setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_sec = git->limits.matching }, NULL);
    alarm(git->limits.matching * WAIT_PER_SECOND);
}

static gboolean execute(const CordonGit *git, const CordonGitView *view, const char *const *args,
                        CordonOutput *output, GError **error)
{
    g_auto(Texts) texts = { .first_fd = MAX(git->n_fds, 3) };
    int fds[CORDON_SPAWN_MAX_FDS] = { -1, -1, -1 };

    g_assert(texts.first_fd + TEXTS <= CORDON_SPAWN_MAX_FDS);
    if (!hold_texts(&texts, view))
        return cordon_fail_errno(error, "cannot start git");
    for (guint i = 0; i < git->n_fds; i++)
        fds[i] = git->fds[i];
    for (guint i = 0; i < TEXTS; i++)
        fds[texts.first_fd + i] = texts.files[i].fd;

    const char *dir = git->dir ? git->dir : git->work_tree;
    g_auto(GStrv) argv = make_argv(args);
    g_auto(GStrv) env = make_env(git, view, texts.files[CONFIG].path);
    g_autoptr(GBytes) input =
        git->input != NULL ? g_bytes_new_static(git->input->str, git->input->len) : NULL;
    const CordonSpawn how = {
        .argv = (const char *const *)argv,
        .env = (const char *const *)env,
        .dir = dir ? dir : "/",
        .fds = fds,
        .n_fds = texts.first_fd + TEXTS,
        .new_session = TRUE, /* a closed terminal must not cut collection short */
        .setup = impose_limits,
        .data = (void *)git,
    };
    return cordon_run(&how, input,
                      git->limits.output > 0 ? MIN(git->limits.output, OUTPUT_MAX) : OUTPUT_MAX,
                      output, error);
}

static gboolean check_status(const CordonGit *git, const char *const *args,
                             const CordonOutput *output, GError **error)
{
    guint matching = git->limits.matching;

    if (output->status >= 0 && output->status <= git->worst_status)
        return TRUE;
    if (matching > 0 && output->status == 128 + SIGPROF)
        return cordon_fail(error,
                           "git takes too long, over %u seconds; look for a pattern with many "
                           "\"*\" in a .gitignore or .gitattributes",
                           matching);
    if (matching > 0 && output->status == 128 + SIGALRM)
        return cordon_fail(error,
                           "git did not answer in %u seconds; look for a named pipe in place of "
                           "one of its files",
                           matching * WAIT_PER_SECOND);

    g_autofree char *place = cordon_text_escape(git->place != NULL ? git->place : "");
    while (g_str_equal(args[0], "-c"))
        args += 2;
    return cordon_fail(error, "git %s failed%s%s: %s", args[0], *place != '\0' ? " in " : "", place,
                       output->err);
}

GBytes *cordon_git_run(const CordonGit *git, const char *const *args, GError **error)
{
    const CordonGitView *view = git->view != NULL ? git->view : &(const CordonGitView){ 0 };
    g_auto(CordonOutput) output = { 0 };

    if (view->fault != NULL) {
        cordon_fail(error, "%s", view->fault);
        return NULL;
    }
    if (!execute(git, view, args, &output, error))
        return NULL;
    if (git->status != NULL)
        *git->status = output.status;
    /* A signal ends it for time and output; git itself gives up for want of memory. */
    if (git->exceeded != NULL)
        *git->exceeded =
            output.status > 128 || (output.status != 0 && strstr(output.err, "memory") != NULL);
    return check_status(git, args, &output, error) ? g_steal_pointer(&output.out) : NULL;
}

const char *cordon_git_text(GBytes *output)
{
    return g_bytes_get_size(output) > 0 ? g_bytes_get_data(output, NULL) : "";
}

GPtrArray *cordon_git_split(GBytes *output)
{
    GPtrArray *strings = g_ptr_array_new();
    const char *text = cordon_git_text(output);

    for (gsize at = 0; at < g_bytes_get_size(output); at += strlen(text + at) + 1)
        g_ptr_array_add(strings, (gpointer)(text + at));
    return strings;
}

GPtrArray *cordon_git_lines(GBytes *output)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);

    for (const char *line = cordon_git_text(output), *end; *line != '\0';
         line = end + (*end == '\n')) {
        end = line + strcspn(line, "\n");
        g_ptr_array_add(lines, g_strndup(line, (gsize)(end - line)));
    }
    return lines;
}
