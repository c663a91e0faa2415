/*
 * What git is shown of a repository. No option keeps git from reading the file "config" in a
 * repository's common folder, but GIT_COMMON_DIR says which folder that is. A view is such a
 * folder: links to the repository's data, no hooks, and a config that states only the format. The
 * other settings that git may have are handed to it as the user's.
 *
 * Git resolves a link before it locks a file, so it takes the same locks as the user's git.
 */
#include "git/private.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/paths.h"
#include "base/text.h"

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

/* Extensions that git needs to be told of, and those that it does not. */
static const char *const formats[] = { "objectformat", "compatobjectformat", "refstorage",
                                       "preciousobjects", NULL };
static const char *const no_formats[] = {
    "noop", "noop-v1", "partialclone", "worktreeconfig", "relativeworktrees", "submodulepathconfig",
    NULL
};

static const char *const linked[] = { "HEAD", "objects", "refs",    "packed-refs", "reftable",
                                      "logs", "info",    "shallow", "worktrees",   NULL };

static gboolean is_allowed(const char *key)
{
    for (gsize i = 0; allowed[i] != NULL; i++) {
        if (fnmatch(allowed[i], key, 0) == 0)
            return TRUE;
    }
    return FALSE;
}

/* Git would wait for ever on a pipe. */
static void append_file(GString *config, const char *key, const char *file)
{
    cordon_git_config_append(config, key,
                             g_file_test(file, G_FILE_TEST_IS_REGULAR) ? file : "/dev/null");
}

char *cordon_git_view_config(const GPtrArray *settings, const CordonGit *git)
{
    const char *work_tree = git->work_tree != NULL ? git->work_tree : "/";
    const char *named = cordon_git_config_get(settings, "core.attributesfile");
    g_autofree char *attributes = named != NULL ? cordon_git_config_path(named, work_tree)
                                                : cordon_git_config_user_file("attributes");
    g_autofree char *excludes = cordon_git_config_excludes(settings, work_tree);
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
    if (git->user_config) {
        append_file(config, "core.excludesfile", excludes);
        append_file(config, "core.attributesfile", attributes);
    }
    return g_string_free(config, FALSE);
}

/* A format's name may be followed by a place, as in "reftable://PATH". */
static gboolean is_word(const char *text)
{
    return text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS)] == '\0';
}

static char *state_format(const GPtrArray *own, GError **error)
{
    const char *version = cordon_git_config_get(own, "core.repositoryformatversion");
    g_autoptr(GString) config = g_string_new(NULL);

    cordon_git_config_append(config, "core.repositoryformatversion", version ? version : "0");
    for (guint i = 0; i < own->len; i++) {
        const CordonGitSetting *setting = own->pdata[i];

        if (!g_str_has_prefix(setting->key, "extensions.") ||
            g_str_has_suffix(setting->file, ".worktree"))
            continue;
        const char *name = setting->key + strlen("extensions.");

        if (g_strv_contains(formats, name) && is_word(setting->value)) {
            cordon_git_config_append(config, setting->key, setting->value);
        } else if (!g_strv_contains(no_formats, name) && cordon_git_config_is_true(version)) {
            g_autofree char *what = g_strdup_printf("%s sets %.80s to \"%.80s\"", setting->file,
                                                    setting->key, setting->value);
            g_autofree char *shown = cordon_text_escape(what);

            cordon_fail(error, "%s, a format that cordon does not know; use a plain clone", shown);
            return NULL;
        }
    }
    return g_string_free(g_steal_pointer(&config), FALSE);
}

static gboolean fill(const char *folder, const char *common, const char *format, GError **error)
{
    g_autofree char *config = g_build_filename(folder, "config", NULL);

    for (gsize i = 0; linked[i] != NULL; i++) {
        g_autofree char *target = g_build_filename(common, linked[i], NULL);
        g_autofree char *link = g_build_filename(folder, linked[i], NULL);

        if (symlink(target, link) < 0 && errno != EEXIST)
            return cordon_fail_errno(error, "cannot create %s", link);
    }
    return cordon_write_file(config, format, strlen(format), error);
}

/* Cleaners of caches take files one by one, and without its config git would guess the format. */
static gboolean is_whole(const char *folder, const char *format)
{
    g_autofree char *config = g_build_filename(folder, "config", NULL);
    g_autofree char *text = NULL;

    for (gsize i = 0; linked[i] != NULL; i++) {
        g_autofree char *link = g_build_filename(folder, linked[i], NULL);

        if (!g_file_test(link, G_FILE_TEST_IS_SYMLINK))
            return FALSE;
    }
    return g_file_get_contents(config, &text, NULL, NULL) && g_str_equal(text, format);
}

/* A view is named for all that is in it, so several processes can make it at once. */
char *cordon_git_view(const char *git_dir, GError **error)
{
    g_autoptr(GPtrArray) own = cordon_git_config_load_own(git_dir, error);
    g_autofree char *format = own != NULL ? state_format(own, error) : NULL;

    if (format == NULL)
        return NULL;

    g_autofree char *named = cordon_git_common_dir(git_dir);
    g_autofree char *common = g_canonicalize_filename(named, NULL);
    g_autofree char *facts = g_strconcat(format, common, NULL);
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, facts, -1);
    g_autofree char *folder = cordon_path(CORDON_DIR_CACHE, "git", name, NULL);

    if (!is_whole(folder, format) &&
        (!cordon_make_dir(folder, error) || !fill(folder, common, format, error)))
        return NULL;
    return g_steal_pointer(&folder);
}
