/*
 * Git parses each file, but from its input and outside any repository, where the text is only
 * text. The files are opened here, includes too, because git would wait for ever on a pipe.
 *
 * The settings may change under a long run. So the files are read each time a project is opened,
 * and git is asked only about text that it has not seen.
 */
#include "discover/settings.h"

#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#include "base/dirs.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/mutex.h"
#include "base/text.h"
#include "discover/files.h"

#define LIST_SIZE_MAX (64 << 20)
#define ANSWERS_MAX 256

static void free_setting(gpointer data)
{
    CordonGitSetting *setting = data;

    g_free(setting->key);
    g_free(setting->value);
    g_free(setting->file);
    g_free(setting);
}

GPtrArray *cordon_git_config_new(void)
{
    return g_ptr_array_new_with_free_func(free_setting);
}

void cordon_git_config_add(GPtrArray *settings, const CordonGitSetting *setting)
{
    CordonGitSetting *copy = g_new(CordonGitSetting, 1);

    *copy = (CordonGitSetting){ g_strdup(setting->key), g_strdup(setting->value),
                                g_strdup(setting->file), setting->own };
    g_ptr_array_add(settings, copy);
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

char *cordon_git_config_system_file(const char *name)
{
    g_autofree char *usual = g_build_filename("/etc", name, NULL);
    g_autofree char *beside = beneath_prefix(usual);

    return g_strdup(g_file_test(beside, G_FILE_TEST_EXISTS) ? beside : usual);
}

static GBytes *ask_git(const GString *text, const CordonGitView *view, GError **error)
{
    g_autofree char *home = g_strconcat("HOME=", g_get_home_dir(), NULL); /* for "gitdir:~/" */
    const CordonGit git = { .view = view,
                            .env = CORDON_STRV(home),
                            .input = view == NULL ? text : NULL,
                            .limits.output = LIST_SIZE_MAX };

    return cordon_git_run(&git,
                          view != NULL
                              ? CORDON_STRV("config", "-z", "--list")
                              : CORDON_STRV("config", "-z", "--list", "--no-includes", "--file=-"),
                          error);
}

GBytes *cordon_git_config_list(const GString *text, const CordonGitView *view, GError **error)
{
    static GMutex mutex;
    static GHashTable *answers;
    g_autofree char *sum =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, (gssize)text->len);
    g_autofree char *key = g_strconcat(sum, view != NULL ? view->git_dir : NULL, NULL);

    CORDON_HOLD(&mutex);
    if (answers == NULL)
        answers = g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free,
                                        (GDestroyNotify)g_bytes_unref);

    GBytes *answer = g_hash_table_lookup(answers, key);
    if (answer != NULL)
        return g_bytes_ref(answer);

    answer = ask_git(text, view, error);
    if (g_hash_table_size(answers) >= ANSWERS_MAX)
        g_hash_table_remove_all(answers);
    if (answer != NULL)
        g_hash_table_insert(answers, g_steal_pointer(&key), g_bytes_ref(answer));
    return answer;
}

gboolean cordon_git_config_parse(const char *file, gboolean own, GPtrArray *settings,
                                 GError **error)
{
    g_autoptr(GBytes) bytes = cordon_git_read_file(file);
    int cause = errno;

    /* Git passes over a file of the user's or the system's that is closed to it. */
    if (bytes == NULL ? cause == EACCES && !own : g_bytes_get_size(bytes) == 0)
        return TRUE;

    g_autofree char *shown = cordon_text_escape(file);
    if (bytes == NULL)
        return cordon_fail(error, "cannot read git's settings in %s: %s", shown, g_strerror(cause));

    g_autoptr(GString) text =
        g_string_new_len(g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes));
    g_autoptr(GBytes) list = cordon_git_config_list(text, NULL, error);
    if (list == NULL) {
        g_prefix_error(error, "cannot read git's settings in %s: ", shown);
        return FALSE;
    }

    g_autoptr(GPtrArray) records = cordon_git_split(list);
    for (guint i = 0; i < records->len; i++) {
        char *record = records->pdata[i], *newline = record + strcspn(record, "\n");
        g_autofree char *key = g_strndup(record, (gsize)(newline - record));

        cordon_git_config_add(settings, &(CordonGitSetting){ key, *newline ? newline + 1 : "true",
                                                             (char *)file, own });
    }
    return TRUE;
}

GPtrArray *cordon_git_config_load_own(const char *git_dir, GError **error)
{
    g_autoptr(GPtrArray) settings = cordon_git_config_new();
    g_autofree char *common = cordon_git_common_dir(git_dir);
    g_autofree char *shared = g_build_filename(common, "config", NULL);
    g_autofree char *worktree = g_build_filename(git_dir, "config.worktree", NULL);

    if (!cordon_git_config_parse(shared, TRUE, settings, error) ||
        (cordon_git_config_is_true(cordon_git_config_get(settings, "extensions.worktreeconfig")) &&
         !cordon_git_config_parse(worktree, TRUE, settings, error)))
        return NULL;
    return g_steal_pointer(&settings);
}
