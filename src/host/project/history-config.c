/* The guest's .git/config is written afresh from the few settings known to be harmless. */
#include <fnmatch.h>
#include <string.h>

#include "discover/config.h"
#include "project/history.h"

/* How git reads the work tree, and who commits: taken from the user's settings too. */
static const char *const personal[] = { "user.name", "user.email", "core.autocrlf", "core.eol",
                                        NULL };

static const char *const local[] = {
    "core.filemode",
    "core.symlinks",
    "core.sparsecheckout",
    "core.sparsecheckoutcone",
    "extensions.objectformat",
    "extensions.partialclone",
    "remote.*.url",
    "remote.*.fetch",
    "remote.*.promisor",
    "remote.*.partialclonefilter",
    "branch.*.remote",
    "branch.*.merge",
    "submodule.active",
    "submodule.*.url",
    "submodule.*.active",
    NULL,
};

char *cordon_history_clean_url(const char *url)
{
    const char *scheme_end = strstr(url, "://"), *helper = strstr(url, "::");
    const char *authority = scheme_end ? scheme_end + strlen("://") : url;
    const char *at = strrchr(authority, '@');

    /* "helper::address" is a command line of sorts, and may hold anything. */
    if (helper != NULL && helper < url + strcspn(url, "[/"))
        return NULL;
    g_autofree char *start = g_strndup(url, (gsize)(authority - url));
    gboolean ssh = scheme_end == NULL || g_str_has_prefix(url, "ssh://");

    /* Over ssh a bare user name is no secret. Over HTTP it is often the token. */
    if (at != NULL && (!ssh || memchr(authority, ':', (gsize)(at - authority)) != NULL))
        authority = at + 1;
    return g_strdup_printf("%s%.*s", start, (int)strcspn(authority, "?#"), authority);
}

static gboolean is_listed(const char *const *patterns, const char *key)
{
    for (gsize i = 0; patterns[i] != NULL; i++) {
        if (fnmatch(patterns[i], key, 0) == 0)
            return strstr(key, "://") == NULL;
    }
    return FALSE;
}

static void take_setting(CordonHistory *history, const char *key, const char *value)
{
    gboolean is_url = g_str_has_suffix(key, ".url") ||
                      (g_str_has_suffix(key, ".remote") && strchr(value, ':') != NULL);
    g_autofree char *clean = is_url ? cordon_history_clean_url(value) : g_strdup(value);

    if (g_str_equal(key, "extensions.objectformat"))
        history->sha256 = g_str_equal(value, "sha256");
    if (g_str_equal(key, "extensions.partialclone") || g_str_has_suffix(key, ".promisor"))
        history->partial = TRUE;
    if (g_str_equal(key, "core.sparsecheckout"))
        history->sparse = cordon_git_config_is_true(value);
    if (clean != NULL)
        cordon_git_config_append(history->config, key, clean);
}

gboolean cordon_history_read_config(CordonHistory *history, GError **error)
{
    g_autoptr(GPtrArray) settings = cordon_git_config_load(history->source->git_dir, error);

    if (settings == NULL)
        return FALSE;
    for (guint i = 0; i < settings->len; i++) {
        const CordonGitSetting *setting = settings->pdata[i];

        /* An include can name any file of the user's, so only the repository's own two count. */
        if (is_listed(personal, setting->key) || (setting->own && is_listed(local, setting->key)))
            take_setting(history, setting->key, setting->value);
    }
    cordon_git_config_append(history->config, "core.repositoryformatversion",
                             history->sha256 || history->partial ? "1" : "0");
    /* Size and time survive packing, so the host's index stays valid and nothing is read again. */
    cordon_git_config_append(history->config, "core.checkstat", "minimal");
    cordon_git_config_append(history->config, "core.trustctime", "false");
    cordon_git_config_append(history->config, "gc.auto", "0");
    return TRUE;
}
