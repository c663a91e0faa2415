#include "discover/links.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "discover/files.h"
#include "discover/settings.h"

/* Extensions that git needs to be told of, and those that it does not. */
static const char *const formats[] = { "objectformat", "compatobjectformat", "refstorage",
                                       "preciousobjects", NULL };
static const char *const no_formats[] = {
    "noop", "noop-v1", "partialclone", "worktreeconfig", "relativeworktrees", "submodulepathconfig",
    NULL
};

static const char *const linked[] = { "HEAD", "objects", "refs",    "packed-refs", "reftable",
                                      "logs", "info",    "shallow", "worktrees",   NULL };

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

/* It is named for all that is in it, so several processes can make it at once. */
char *cordon_git_links(const char *git_dir, GError **error)
{
    g_autoptr(GPtrArray) own = cordon_git_config_load_own(git_dir, error);
    g_autofree char *format = own != NULL ? state_format(own, error) : NULL;

    if (format == NULL)
        return NULL;

    g_autofree char *named = cordon_git_common_dir(git_dir);
    g_autofree char *common = g_canonicalize_filename(named, NULL);
    g_autofree char *facts = g_strconcat(format, common, NULL);
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, facts, -1);
    g_autofree char *folder = cordon_dir_path(CORDON_DIR_CACHE, "git", name, NULL);

    if (!is_whole(folder, format) &&
        (!cordon_make_dir(folder, error) || !fill(folder, common, format, error)))
        return NULL;
    return g_steal_pointer(&folder);
}
