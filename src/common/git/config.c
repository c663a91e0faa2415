/*
 * Git parses each file, but from its input and outside any repository, where the text is only
 * text. The files are opened here, includes too, because git would wait for ever on a pipe.
 *
 * Every git that cordon runs needs the settings, and they may change under a long run. So the files
 * are read each time, and git is asked only about text that it has not seen.
 */
#include "git/private.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/mutex.h"
#include "base/paths.h"
#include "base/text.h"

#define FILE_SIZE_MAX (16 << 20)
#define TOTAL_SIZE_MAX (64 << 20)
#define INCLUDE_DEPTH_MAX 10 /* as in git */
#define INCLUDES_MAX 1000
#define ANSWERS_MAX 256

typedef struct {
    const char *git_dir;
    const GPtrArray *top; /* the settings that no include brought */
    GPtrArray *settings;
    guint includes;
    gsize size;
    gboolean in_doubt; /* with no git_dir to judge by, whether a condition counts as met */
} Loading;

static void free_setting(gpointer data)
{
    CordonGitSetting *setting = data;

    g_free(setting->key);
    g_free(setting->value);
    g_free(setting->file);
    g_free(setting);
}

static void add_setting(GPtrArray *settings, const char *key, const char *value, const char *file,
                        gboolean own)
{
    CordonGitSetting *setting = g_new(CordonGitSetting, 1);

    *setting = (CordonGitSetting){ g_strdup(key), g_strdup(value), g_strdup(file), own };
    g_ptr_array_add(settings, setting);
}

const char *cordon_git_config_get(const GPtrArray *settings, const char *key)
{
    for (guint i = settings->len; i-- > 0;) {
        const CordonGitSetting *setting = settings->pdata[i];

        if (g_str_equal(setting->key, key))
            return setting->value;
    }
    return NULL;
}

gboolean cordon_git_config_is_true(const char *value)
{
    g_autofree char *lower = g_ascii_strdown(value != NULL ? value : "", -1);

    return g_strv_contains(CORDON_STRV("true", "yes", "on"), lower) ||
           g_ascii_strtoll(lower, NULL, 0) != 0;
}

static void append_quoted(GString *config, const char *text, gsize length)
{
    g_string_append_c(config, '"');
    for (gsize i = 0; i < length; i++) {
        if (text[i] == '"' || text[i] == '\\' || text[i] == '\n')
            g_string_append_c(config, '\\');
        g_string_append_c(config, text[i] == '\n' ? 'n' : text[i]);
    }
    g_string_append_c(config, '"');
}

void cordon_git_config_append(GString *config, const char *key, const char *value)
{
    const char *first = strchr(key, '.'), *last = strrchr(key, '.');

    g_string_append_printf(config, "[%.*s", (int)(first - key), key);
    if (first != last) {
        g_string_append_c(config, ' ');
        append_quoted(config, first + 1, (gsize)(last - first - 1));
    }
    g_string_append_printf(config, "]\n\t%s = ", last + 1);
    append_quoted(config, value, strlen(value));
    g_string_append_c(config, '\n');
}

/* Returns: @path beneath the folder that git was installed to. */
static char *beneath_prefix(const char *path)
{
    g_autofree char *program = cordon_find_program("git", "git", NULL);
    g_autofree char *real = program != NULL ? realpath(program, NULL) : NULL;
    g_autofree char *joined = g_build_filename(real ? real : "/usr/bin/git", "../..", path, NULL);

    return g_canonicalize_filename(joined, "/");
}

char *cordon_git_config_path(const char *value, const char *folder)
{
    if (g_str_has_prefix(value, ":(optional)"))
        value += strlen(":(optional)");
    if (g_str_has_prefix(value, "%(prefix)/"))
        return beneath_prefix(value + strlen("%(prefix)/"));
    if (*value != '~')
        return g_build_filename(*value == '/' ? "/" : folder, value, NULL);

    g_autofree char *name = g_strndup(value + 1, strcspn(value + 1, "/"));
    struct passwd entry, *user = NULL;
    char room[4096];

    if (*name != '\0')
        getpwnam_r(name, &entry, room, sizeof room, &user);
    if (*name != '\0' && user == NULL)
        return g_strdup("/dev/null");
    return g_build_filename(user ? user->pw_dir : g_get_home_dir(), value + 1 + strlen(name), NULL);
}

char *cordon_git_config_user_file(const char *name)
{
    return g_build_filename(g_get_user_config_dir(), "git", name, NULL);
}

char *cordon_git_config_excludes(const GPtrArray *settings, const char *work_tree)
{
    const char *value = cordon_git_config_get(settings, "core.excludesfile");

    return value ? cordon_git_config_path(value, work_tree) : cordon_git_config_user_file("ignore");
}

/* Links are followed, as the user's git would. Returns: no bytes for all but a regular file. */
static GBytes *read_file(const char *path)
{
    struct stat status;

    /* Merely opening a device can set it going. */
    if (stat(path, &status) < 0)
        return errno == ENOENT || errno == ENOTDIR ? g_bytes_new_static("", 0) : NULL;
    if (!S_ISREG(status.st_mode))
        return g_bytes_new_static("", 0);

    cordon_autofd int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return fd < 0 ? NULL : cordon_read_all(fd, FILE_SIZE_MAX);
}

static char *read_text(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(GBytes) bytes = read_file(path);

    return g_strdup(bytes && g_bytes_get_size(bytes) > 0 ? g_bytes_get_data(bytes, NULL) : "");
}

char *cordon_git_common_dir(const char *git_dir)
{
    g_autofree char *named = read_text(git_dir, "commondir");

    for (gsize end = strlen(named); end > 0 && strchr("\r\n", named[end - 1]) != NULL; end--)
        named[end - 1] = '\0';
    if (*named == '\0')
        return g_strdup(git_dir);

    g_autofree char *joined = g_build_filename(*named == '/' ? "/" : git_dir, named, NULL);
    char *real = realpath(joined, NULL);
    return real != NULL ? real : g_steal_pointer(&joined);
}

/* Returns: @text as "KEY\nVALUE\0" records. With @git_dir, git judges its includes for that one. */
static GBytes *ask_git(GBytes *text, const char *git_dir, const char *config, GError **error)
{
    g_autofree char *view = git_dir != NULL ? cordon_git_view(git_dir, error) : NULL;
    g_autofree char *home = g_strconcat("HOME=", g_get_home_dir(), NULL); /* for "gitdir:~/" */
    const CordonGit git = { .git_dir = git_dir, .env = CORDON_STRV(home) };
    g_auto(CordonOutput) output = { 0 };

    if ((git_dir != NULL && view == NULL) ||
        !cordon_git_exec(&git, view, config,
                         git_dir != NULL
                             ? CORDON_STRV("config", "-z", "--list")
                             : CORDON_STRV("config", "-z", "--list", "--no-includes", "--file=-"),
                         text, TOTAL_SIZE_MAX, &output, error))
        return NULL;
    if (output.status == 0)
        return g_steal_pointer(&output.out);
    cordon_fail(error, "%s", output.err);
    return NULL;
}

/* The same, remembered. @text must hold all that the answer depends on. */
static GBytes *ask_once(GBytes *text, const char *git_dir, const char *config, GError **error)
{
    static GMutex mutex;
    static GHashTable *answers;
    g_autofree char *sum = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, text);
    g_autofree char *key = g_strconcat(sum, git_dir, NULL);

    CORDON_HOLD(&mutex);
    if (answers == NULL)
        answers = g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free,
                                        (GDestroyNotify)g_bytes_unref);

    GBytes *answer = g_hash_table_lookup(answers, key);
    if (answer != NULL)
        return g_bytes_ref(answer);

    /* Asking about a repository comes back here for that repository's format. */
    g_mutex_unlock(&mutex);
    answer = ask_git(text, git_dir, config, error);
    g_mutex_lock(&mutex);
    if (g_hash_table_size(answers) >= ANSWERS_MAX)
        g_hash_table_remove_all(answers);
    if (answer != NULL)
        g_hash_table_replace(answers, g_steal_pointer(&key), g_bytes_ref(answer));
    return answer;
}

static gboolean parse_file(const char *file, gboolean own, GPtrArray *settings, GError **error)
{
    g_autoptr(GBytes) text = read_file(file);
    int cause = errno;

    /* Git passes over a file of the user's or the system's that is closed to it. */
    if (text == NULL ? cause == EACCES && !own : g_bytes_get_size(text) == 0)
        return TRUE;

    g_autofree char *shown = cordon_text_escape(file);
    if (text == NULL)
        return cordon_fail(error, "cannot read git's settings in %s: %s", shown, g_strerror(cause));

    g_autoptr(GBytes) list = ask_once(text, NULL, "", error);
    if (list == NULL) {
        g_prefix_error(error, "cannot read git's settings in %s: ", shown);
        return FALSE;
    }

    gsize size;
    const char *records = g_bytes_get_data(list, &size);
    for (gsize at = 0; at < size; at += strlen(records + at) + 1) {
        const char *newline = strchrnul(records + at, '\n');
        g_autofree char *key = g_strndup(records + at, (gsize)(newline - records) - at);

        add_setting(settings, key, *newline != '\0' ? newline + 1 : "true", file, own);
    }
    return TRUE;
}

static gboolean is_conditional(const char *key)
{
    return g_str_has_prefix(key, "includeif.") &&
           g_str_has_suffix(key + strlen("includeif."), ".path");
}

/* "gitdir:./" starts at the including file, whose place git will not know. */
static char *anchor_condition(const CordonGitSetting *setting)
{
    const char *colon = strchr(setting->key, ':');

    if (!g_str_has_prefix(setting->key, "includeif.gitdir") || colon == NULL ||
        !g_str_has_prefix(colon, ":./"))
        return g_strdup(setting->key);

    g_autofree char *real = realpath(setting->file, NULL);
    g_autofree char *folder = g_path_get_dirname(real != NULL ? real : setting->file);
    GString *key = g_string_new_len(setting->key, colon + 1 - setting->key);

    for (const char *c = folder; *c != '\0'; c++)
        g_string_append_printf(key, "%s%c", strchr("\\*?[", *c) != NULL ? "\\" : "", *c);
    return g_string_free(g_string_append(key, colon + strlen(":.")), FALSE);
}

/*
 * Git judges the conditions in @settings. Each is made to include git's input in place of its
 * file, and that input sets "cordon.met". Returns: git's listing of the outcome.
 */
static GBytes *try_conditions(const Loading *loading, const GPtrArray *settings, GError **error)
{
    g_autoptr(GString) config = g_string_new(NULL);

    for (guint i = 0; i < loading->top->len; i++) {
        const CordonGitSetting *setting = loading->top->pdata[i];

        if (g_str_has_prefix(setting->key, "remote.") && g_str_has_suffix(setting->key, ".url"))
            cordon_git_config_append(config, "remote.any.url", setting->value);
    }
    for (guint i = 0; i < settings->len; i++) {
        const CordonGitSetting *setting = settings->pdata[i];

        if (!is_conditional(setting->key))
            continue;
        g_autofree char *key = anchor_condition(setting);

        cordon_git_config_append(config, key, "/proc/self/fd/0");
        g_string_append_printf(config, "[cordon]\n\ttried = %u\n", i);
    }

    g_autofree char *head = read_text(loading->git_dir, "HEAD");
    g_autofree char *tables = read_text(loading->git_dir, "reftable/tables.list");
    g_autofree char *facts = g_strjoin("\n", config->str, head, tables, NULL);
    g_autofree char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, facts, -1);
    char *mark = g_strdup_printf("[cordon]\n\tmet\n# %s\n", sum);
    g_autoptr(GBytes) input = g_bytes_new_take(mark, strlen(mark));

    return ask_once(input, loading->git_dir, config->str, error);
}

static gboolean was_met(GBytes *outcome, guint index)
{
    g_autoptr(GString) sought = g_string_new(NULL);

    g_string_printf(sought, "%ccordon.met%ccordon.tried\n%u%c", 0, 0, index, 0);
    return memmem(g_bytes_get_data(outcome, NULL), g_bytes_get_size(outcome), sought->str,
                  sought->len) != NULL;
}

static gboolean expand(Loading *loading, const GPtrArray *settings, guint depth, GError **error);

static gboolean include(Loading *loading, const CordonGitSetting *by, guint depth, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(by->file);
    g_autofree char *file = cordon_git_config_path(by->value, folder);
    g_autoptr(GPtrArray) settings = g_ptr_array_new_with_free_func(free_setting);

    if (depth >= INCLUDE_DEPTH_MAX || ++loading->includes > INCLUDES_MAX ||
        loading->size > TOTAL_SIZE_MAX) {
        g_autofree char *shown = cordon_text_escape(by->file);

        return cordon_fail(error, "git's settings in %s include too much; look for a loop", shown);
    }
    return parse_file(file, FALSE, settings, error) && expand(loading, settings, depth + 1, error);
}

/* Takes @settings, each followed by what it includes. */
static gboolean expand(Loading *loading, const GPtrArray *settings, guint depth, GError **error)
{
    g_autoptr(GBytes) outcome = NULL;

    for (guint i = 0; i < settings->len; i++) {
        const CordonGitSetting *setting = settings->pdata[i];
        gboolean includes = g_str_equal(setting->key, "include.path") ||
                            (loading->in_doubt && is_conditional(setting->key));

        add_setting(loading->settings, setting->key, setting->value, setting->file, setting->own);
        loading->size += strlen(setting->key) + strlen(setting->value) + strlen(setting->file);
        if (loading->git_dir != NULL && is_conditional(setting->key)) {
            if (outcome == NULL && (outcome = try_conditions(loading, settings, error)) == NULL)
                return FALSE;
            includes = was_met(outcome, i);
        }
        if (includes && !include(loading, setting, depth, error))
            return FALSE;
    }
    return TRUE;
}

static char *system_file(void)
{
    g_autofree char *beside = beneath_prefix("etc/gitconfig");

    if (g_getenv("GIT_CONFIG_SYSTEM") != NULL)
        return g_strdup(g_getenv("GIT_CONFIG_SYSTEM"));
    return g_strdup(g_file_test(beside, G_FILE_TEST_EXISTS) ? beside : "/etc/gitconfig");
}

static gboolean parse_users(GPtrArray *settings, GError **error)
{
    g_autofree char *system = system_file();
    g_autofree char *xdg = cordon_git_config_user_file("config");
    g_autofree char *home = g_build_filename(g_get_home_dir(), ".gitconfig", NULL);
    const char *chosen = g_getenv("GIT_CONFIG_GLOBAL");

    if (!cordon_git_config_is_true(g_getenv("GIT_CONFIG_NOSYSTEM")) &&
        !parse_file(system, FALSE, settings, error))
        return FALSE;
    if (chosen != NULL)
        return parse_file(chosen, FALSE, settings, error);
    return parse_file(xdg, FALSE, settings, error) && parse_file(home, FALSE, settings, error);
}

GPtrArray *cordon_git_config_load_own(const char *git_dir, GError **error)
{
    g_autoptr(GPtrArray) settings = g_ptr_array_new_with_free_func(free_setting);
    g_autofree char *common = cordon_git_common_dir(git_dir);
    g_autofree char *shared = g_build_filename(common, "config", NULL);
    g_autofree char *worktree = g_build_filename(git_dir, "config.worktree", NULL);

    if (!parse_file(shared, TRUE, settings, error) ||
        (cordon_git_config_is_true(cordon_git_config_get(settings, "extensions.worktreeconfig")) &&
         !parse_file(worktree, TRUE, settings, error)))
        return NULL;
    return g_steal_pointer(&settings);
}

static GPtrArray *load(Loading loading, const char *git_dir, gboolean user_config, GError **error)
{
    g_autoptr(GPtrArray) top = g_ptr_array_new_with_free_func(free_setting);
    g_autoptr(GPtrArray) settings = g_ptr_array_new_with_free_func(free_setting);

    if (user_config && !parse_users(top, error))
        return NULL;
    if (git_dir != NULL) {
        GPtrArray *own = cordon_git_config_load_own(git_dir, error);

        if (own == NULL)
            return NULL;
        g_ptr_array_extend_and_steal(top, own);
    }
    loading.top = top;
    loading.settings = settings;
    return expand(&loading, top, 0, error) ? g_steal_pointer(&settings) : NULL;
}

GPtrArray *cordon_git_config_load(const char *git_dir, gboolean user_config, GError **error)
{
    return load((Loading){ .git_dir = git_dir }, git_dir, user_config, error);
}

GPtrArray *cordon_git_config_load_unfollowed(const char *git_dir, gboolean in_doubt, GError **error)
{
    return load((Loading){ .in_doubt = in_doubt }, git_dir, TRUE, error);
}
