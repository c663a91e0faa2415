/* The guest's .git/config is written afresh from the few settings known to be harmless. */
#include <fnmatch.h>
#include <string.h>

#include "project/history.h"
#include "project/host-git.h"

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

static void append_quoted(GString *config, const char *text, gsize length)
{
    g_string_append_c(config, '"');
    for (gsize i = 0; i < length; i++) {
        if (text[i] == '"' || text[i] == '\\')
            g_string_append_c(config, '\\');
        g_string_append_c(config, text[i] == '\n' ? ' ' : text[i]);
    }
    g_string_append_c(config, '"');
}

static void append_setting(GString *config, const char *key, const char *value)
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

static gboolean is_listed(const char *const *patterns, const char *key)
{
    for (gsize i = 0; patterns[i] != NULL; i++) {
        if (fnmatch(patterns[i], key, 0) == 0)
            return strstr(key, "://") == NULL;
    }
    return FALSE;
}

/* An include can name any file of the user's, so only the repository's own two count. */
static gboolean is_own(const CordonProject *source, const char *origin)
{
    g_autofree char *common = g_strconcat("file:", source->common_dir, "/config", NULL);
    g_autofree char *worktree = g_strconcat("file:", source->git_dir, "/config.worktree", NULL);

    return g_str_equal(origin, common) || g_str_equal(origin, worktree);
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
    if (clean != NULL)
        append_setting(history->config, key, clean);
}

gboolean cordon_history_read_config(CordonHistory *history, GError **error)
{
    g_autoptr(GString) list = cordon_host_git_ask(
        history->source, CORDON_STRV("config", "--list", "--show-origin", "-z"), NULL, error);
    gsize offset = 0;
    char *origin, *key;

    if (list == NULL)
        return FALSE;
    while ((origin = cordon_host_git_field(list, &offset, '\0')) != NULL &&
           (key = cordon_host_git_field(list, &offset, '\0')) != NULL) {
        char *newline = strchr(key, '\n');

        if (newline != NULL)
            *newline = '\0';
        if (is_listed(personal, key) || (is_listed(local, key) && is_own(history->source, origin)))
            take_setting(history, key, newline ? newline + 1 : "true");
    }
    append_setting(history->config, "core.repositoryformatversion",
                   history->sha256 || history->partial ? "1" : "0");
    /* Size and time survive packing, so the host's index stays valid and nothing is read again. */
    append_setting(history->config, "core.checkstat", "minimal");
    append_setting(history->config, "core.trustctime", "false");
    append_setting(history->config, "gc.auto", "0");
    return TRUE;
}
