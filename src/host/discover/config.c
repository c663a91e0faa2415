#include "discover/config.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/error.h"
#include "base/text.h"
#include "discover/files.h"
#include "discover/links.h"

#define TOTAL_SIZE_MAX (64 << 20)
#define INCLUDE_DEPTH_MAX 10 /* as in git */
#define INCLUDES_MAX 1000

typedef struct {
    const char *git_dir;
    const GPtrArray *top; /* the settings that no include brought */
    GPtrArray *settings;
    guint includes;
    gsize size;
    gboolean in_doubt;   /* with no git_dir to judge by, whether a condition counts as met */
    gboolean any_branch; /* every "onbranch:" counts as met */
} Loading;

static gboolean is_conditional(const char *key)
{
    return g_str_has_prefix(key, "includeif.") &&
           g_str_has_suffix(key + strlen("includeif."), ".path");
}

static gboolean is_for_branch(const char *key)
{
    return is_conditional(key) && g_str_has_prefix(key, "includeif.onbranch:");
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
 * Git judges the conditions in @settings. Each is made to include a file of cordon's in place of
 * its own, which sets "cordon.met". Returns: git's listing of the outcome.
 */
static GBytes *try_conditions(const Loading *loading, const GPtrArray *settings, GError **error)
{
    g_autoptr(GString) config = g_string_new(NULL);
    g_autofree char *met = cordon_data_path("met.gitconfig");

    /* Git passes over a missing file, and no condition would seem met. */
    if (access(met, R_OK) < 0) {
        cordon_fail(error, "%s is missing; install cordon again", met);
        return NULL;
    }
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

        cordon_git_config_append(config, key, met);
        g_string_append_printf(config, "[cordon]\n\ttried = %u\n", i);
    }

    g_autofree char *head = cordon_git_read_text(loading->git_dir, "HEAD");
    g_autofree char *tables = cordon_git_read_text(loading->git_dir, "reftable/tables.list");
    g_autofree char *facts = g_strjoin("\n", config->str, head, tables, NULL);
    g_autofree char *links = cordon_git_links(loading->git_dir, error);
    const CordonGitView view = { (char *)loading->git_dir, links, config->str };
    g_autoptr(GString) question = g_string_new(facts);

    return links != NULL ? cordon_git_config_list(question, &view, error) : NULL;
}

static gboolean was_met(GBytes *outcome, guint index)
{
    g_autoptr(GString) sought = g_string_new(NULL);

    g_string_printf(sought, "%ccordon.met%ccordon.tried\n%u%c", 0, 0, index, 0);
    return memmem(g_bytes_get_data(outcome, NULL), g_bytes_get_size(outcome), sought->str,
                  sought->len) != NULL;
}

static gboolean expand(Loading *loading, const GPtrArray *settings, guint depth, GError **error);

/* Git runs nothing on a branch whose settings are damaged, so that is a fault only if @is_met. */
static gboolean include(Loading *loading, const CordonGitSetting *by, gboolean is_met, guint depth,
                        GError **error)
{
    g_autofree char *folder = g_path_get_dirname(by->file);
    g_autofree char *file = cordon_git_config_path(by->value, folder);
    g_autoptr(GPtrArray) settings = cordon_git_config_new();

    if (depth >= INCLUDE_DEPTH_MAX || ++loading->includes > INCLUDES_MAX ||
        loading->size > TOTAL_SIZE_MAX) {
        g_autofree char *shown = cordon_text_escape(by->file);

        return cordon_fail(error, "git's settings in %s include too much; look for a loop", shown);
    }
    if (!cordon_git_config_parse(file, FALSE, settings, is_met ? error : NULL))
        return !is_met;
    return expand(loading, settings, depth + 1, error);
}

/* Takes @settings, each followed by what it includes. */
static gboolean expand(Loading *loading, const GPtrArray *settings, guint depth, GError **error)
{
    g_autoptr(GBytes) outcome = NULL;

    for (guint i = 0; i < settings->len; i++) {
        const CordonGitSetting *setting = settings->pdata[i];
        gboolean includes = g_str_equal(setting->key, "include.path") ||
                            (loading->in_doubt && is_conditional(setting->key));

        cordon_git_config_add(loading->settings, setting);
        loading->size += strlen(setting->key) + strlen(setting->value) + strlen(setting->file);
        if (loading->git_dir != NULL && is_conditional(setting->key)) {
            if (outcome == NULL && (outcome = try_conditions(loading, settings, error)) == NULL)
                return FALSE;
            includes = was_met(outcome, i);
        }
        if ((includes || (loading->any_branch && is_for_branch(setting->key))) &&
            !include(loading, setting, includes, depth, error))
            return FALSE;
    }
    return TRUE;
}

static char *system_file(void)
{
    const char *chosen = g_getenv("GIT_CONFIG_SYSTEM");

    return chosen != NULL ? g_strdup(chosen) : cordon_git_config_system_file("gitconfig");
}

static gboolean parse_users(GPtrArray *settings, GError **error)
{
    g_autofree char *system = system_file();
    g_autofree char *xdg = cordon_git_config_user_file("config");
    g_autofree char *home = g_build_filename(g_get_home_dir(), ".gitconfig", NULL);
    const char *chosen = g_getenv("GIT_CONFIG_GLOBAL");

    if (!cordon_git_config_is_true(g_getenv("GIT_CONFIG_NOSYSTEM")) &&
        !cordon_git_config_parse(system, FALSE, settings, error))
        return FALSE;
    if (chosen != NULL)
        return cordon_git_config_parse(chosen, FALSE, settings, error);
    return cordon_git_config_parse(xdg, FALSE, settings, error) &&
           cordon_git_config_parse(home, FALSE, settings, error);
}

static GPtrArray *load(Loading loading, const char *git_dir, GError **error)
{
    g_autoptr(GPtrArray) top = cordon_git_config_new();
    g_autoptr(GPtrArray) settings = cordon_git_config_new();

    if (!parse_users(top, error))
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

GPtrArray *cordon_git_config_load(const char *git_dir, GError **error)
{
    return load((Loading){ .git_dir = git_dir }, git_dir, error);
}

GPtrArray *cordon_git_config_load_any_branch(const char *git_dir, GError **error)
{
    return load((Loading){ .git_dir = git_dir, .any_branch = TRUE }, git_dir, error);
}

/* Without them, ignored files would go in and what hooks run would not be held. */
static gboolean check_rules_are_plain(const char *git_dir, GError **error)
{
    static const char *const names[] = { "config", "config.worktree", "info", "info/exclude" };
    g_autofree char *common = cordon_git_common_dir(git_dir);

    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *folder = strchr(names[i], '.') != NULL ? git_dir : common;
        g_autofree char *file = g_build_filename(folder, names[i], NULL);
        g_autofree char *shown = cordon_text_escape(file);

        if (g_file_test(file, G_FILE_TEST_IS_SYMLINK))
            return cordon_fail(error,
                               "%s is a link, so git's ignore rules and hooks are not known; run "
                               "`cordon trust` in that work tree to follow it",
                               shown);
    }
    return TRUE;
}

GPtrArray *cordon_git_config_load_unfollowed(const char *git_dir, gboolean in_doubt, GError **error)
{
    if (!check_rules_are_plain(git_dir, error))
        return NULL;
    return load((Loading){ .in_doubt = in_doubt }, git_dir, error);
}
