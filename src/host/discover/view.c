#include "discover/view.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/dirs.h"
#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "discover/config.h"
#include "discover/files.h"
#include "discover/links.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The allow-list. No value of these names a program, a file or a host. */
static const char *const allowed[] = {
    /* Who commits */
    "user.name", "user.email", "user.useconfigonly", "author.name", "author.email",
    "committer.name", "committer.email", "i18n.commitencoding",
    /* How the work tree is read */
    "core.autocrlf", "core.eol", "core.filemode", "core.symlinks", "core.ignorecase",
    "core.trustctime", "core.checkstat", "core.sparsecheckout", "core.sparsecheckoutcone",
    "index.sparse",
    /* How the repository is written */
    "core.bare", "core.sharedrepository", "core.logallrefupdates", "core.createobject",
    "core.fsync", "core.fsyncmethod",
    /* What @{upstream} and @{push} mean */
    "branch.*.remote", "branch.*.merge", "branch.*.pushremote", "remote.*.fetch",
    "remote.pushdefault", "push.default", NULL
};

static gboolean is_allowed(const char *key)
{
    for (gsize i = 0; allowed[i] != NULL; i++) {
        if (fnmatch(allowed[i], key, 0) == 0)
            return TRUE;
    }
    return FALSE;
}

static char *copy_allowed(const GPtrArray *settings)
{
    GString *config = g_string_new(NULL);

    for (guint i = 0; i < settings->len; i++) {
        const CordonGitSetting *setting = settings->pdata[i];

        if (is_allowed(setting->key))
            cordon_git_config_append(config, setting->key, setting->value);
        /* A partial clone may lack objects. Git is not told where they are to be had. */
        if (setting->own && (g_str_equal(setting->key, "extensions.partialclone") ||
                             (fnmatch("remote.*.promisor", setting->key, 0) == 0 &&
                              cordon_git_config_is_true(setting->value))))
            cordon_git_config_append(config, "remote.nowhere.promisor", "true");
    }
    return g_string_free(config, FALSE);
}

/* Adds the rules in @file to @rules, which stays NULL while there are none. */
static gboolean add_rules(GBytes **rules, const char *file, GError **error)
{
    g_autofree char *shown = cordon_text_escape(file);
    g_autoptr(GBytes) more = cordon_git_read_file(file);

    /* The user's git, too, does without a file that is closed to it. */
    if (more == NULL)
        return errno == EACCES || errno == ELOOP ||
               cordon_fail_errno(error, "cannot read git's rules in %s", shown);
    if (g_bytes_get_size(more) == 0)
        return TRUE;

    const char *text = g_bytes_get_data(more, NULL);
    gsize skip = g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    GByteArray *all = *rules != NULL ? g_bytes_unref_to_array(*rules) : g_byte_array_new();

    g_byte_array_append(all, (const guint8 *)text + skip, (guint)(g_bytes_get_size(more) - skip));
    *rules = g_byte_array_free_to_bytes(g_byte_array_append(all, (const guint8 *)"\n", 1));
    return TRUE;
}

/* Later attributes override, so the system's can stand in one text with the user's. */
static gboolean lies_in(const char *file, const char *folder)
{
    g_autofree char *real = realpath(file, NULL);

    return real != NULL && folder != NULL && cordon_path_is_within(real, folder);
}

/* A file of rules is lent to cordon-intake, so a stranger's repository must not name just any. */
static gboolean check_named(const GPtrArray *settings, const char *key, const char *file,
                            const char *root, GError **error)
{
    g_autofree char *real = realpath(file, NULL);
    const CordonGitSetting *by = NULL;

    for (guint i = 0; i < settings->len; i++) {
        if (g_str_equal(((CordonGitSetting *)settings->pdata[i])->key, key))
            by = settings->pdata[i];
    }
    if (by == NULL || !(by->own || lies_in(by->file, root)) ||
        !g_file_test(file, G_FILE_TEST_IS_REGULAR) || real == NULL || lies_in(file, root) ||
        g_regex_match_simple("(ignore|exclude|attr)[^/]*$", real, G_REGEX_RAW | G_REGEX_CASELESS,
                             0))
        return TRUE;

    g_autofree char *shown = cordon_text_escape(real);
    return cordon_fail(error,
                       "the repository's %s names %s, which is outside it and not named like a "
                       "file of rules; put \"ignore\" or \"attributes\" in its name, or unset that",
                       key, shown);
}

static gboolean add_settings(CordonGitView *view, const char *git_dir, const char *root,
                             GError **error)
{
    g_autoptr(GPtrArray) settings = cordon_git_config_load(git_dir, error);

    if (settings == NULL)
        return FALSE;

    const char *named = cordon_git_config_get(settings, "core.attributesfile");
    g_autofree char *system = cordon_git_config_system_file("gitattributes");
    g_autofree char *attributes = named != NULL ? cordon_git_config_path(named, root)
                                                : cordon_git_config_user_file("attributes");

    view->config = copy_allowed(settings);
    view->excludes_file = cordon_git_config_excludes(settings, root);
    return check_named(settings, "core.excludesfile", view->excludes_file, root, error) &&
           check_named(settings, "core.attributesfile", attributes, root, error) &&
           add_rules(&view->excludes, view->excludes_file, error) &&
           add_rules(&view->attributes, system, error) &&
           add_rules(&view->attributes, attributes, error);
}

CordonGitView cordon_view_of_repository(const char *git_dir, const char *root)
{
    CordonGitView view = { .git_dir = g_strdup(git_dir) };
    g_autoptr(GError) error = NULL;

    if (!add_settings(&view, git_dir, root, &error) ||
        (view.common_dir = cordon_git_links(git_dir, &error)) == NULL)
        view.fault = g_strdup(error->message);
    return view;
}

CordonGitView cordon_view_of_own(const char *git_dir, const char *root)
{
    CordonGitView view = { .git_dir = g_strdup(git_dir) };
    g_autoptr(GError) error = NULL;

    if (!add_settings(&view, NULL, root, &error))
        view.fault = g_strdup(error->message);
    return view;
}

/* A .git that is not followed still says what is ignored. */
static gboolean add_unfollowed(CordonGitView *view, const char *git_dir, const char *root,
                               GError **error)
{
    g_autoptr(GPtrArray) settings = cordon_git_config_load_unfollowed(git_dir, FALSE, error);
    g_autofree char *common = cordon_git_common_dir(git_dir);

    if (settings == NULL)
        return FALSE;

    char *own = cordon_git_read_strictly(common, "info/exclude");
    view->more_excludes = own != NULL ? g_bytes_new_take(own, strlen(own)) : NULL;
    g_free(view->excludes_file);
    view->excludes_file = cordon_git_config_excludes(settings, root);
    if (!g_file_test(view->excludes_file, G_FILE_TEST_IS_REGULAR))
        return TRUE;
    g_clear_pointer(&view->excludes, g_bytes_unref);
    return check_named(settings, "core.excludesfile", view->excludes_file, root, error) &&
           add_rules(&view->excludes, view->excludes_file, error);
}

char *cordon_view_make_empty(GError **error)
{
    g_autofree char *git_dir = cordon_dir_path(CORDON_DIR_CACHE, "git", "empty", NULL);

    return cordon_git_make_empty(git_dir, FALSE, error) ? g_steal_pointer(&git_dir) : NULL;
}

CordonGitView cordon_view_of_folder(const char *root, const char *unfollowed_dir)
{
    CordonGitView view = { 0 };
    g_autoptr(GError) error = NULL;

    if (!add_settings(&view, NULL, root, &error) ||
        (unfollowed_dir != NULL && !add_unfollowed(&view, unfollowed_dir, root, &error)) ||
        (view.git_dir = cordon_view_make_empty(&error)) == NULL)
        view.fault = g_strdup(error->message);
    return view;
}
