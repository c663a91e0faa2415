#include "project/hooks.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "changes/path.h"
#include "discover/config.h"

#define LFS_HOOK_MAX 512

char *cordon_hooks_folder(const CordonProject *project, GError **error)
{
    g_autoptr(GPtrArray) settings = cordon_git_config_load(project->git_dir, error);

    if (settings == NULL)
        return NULL;
    const char *chosen = cordon_git_config_get(settings, "core.hookspath");
    g_autofree char *named = chosen ? cordon_git_config_path(chosen, project->root)
                                    : g_build_filename(project->common_dir, "hooks", NULL);
    char *real = realpath(named, NULL);

    return real != NULL ? real : g_canonicalize_filename(named, "/");
}

const char *cordon_hooks_path_in_tree(const CordonProject *project, const char *path)
{
    if (!cordon_path_is_within(path, project->root) ||
        cordon_path_is_within(path, project->common_dir))
        return NULL;
    path += strlen(project->root);
    path += *path == '/';
    return cordon_change_path_enters_git(path) ? NULL : path;
}

gboolean cordon_hooks_is_name(const char *name)
{
    return g_strv_contains(CORDON_STRV("applypatch-msg", "pre-applypatch", "post-applypatch",
                                       "pre-commit", "pre-merge-commit", "prepare-commit-msg",
                                       "commit-msg", "post-commit", "pre-rebase", "post-checkout",
                                       "post-merge", "pre-push", "post-rewrite",
                                       "reference-transaction", "post-index-change", "pre-auto-gc",
                                       "sendemail-validate"),
                           name);
}

gboolean cordon_hooks_is_for_lfs(GBytes *script)
{
    gsize size = script != NULL ? g_bytes_get_size(script) : 0;

    return size > 0 && size <= LFS_HOOK_MAX &&
           g_strstr_len(g_bytes_get_data(script, NULL), (gssize)size, "command -v git-lfs") != NULL;
}

static gboolean is_script(const CordonEntry *entry)
{
    return (entry->stamp.mode & S_IXUSR) != 0 || g_str_has_suffix(entry->path, ".sh");
}

/*
 * A hooks folder can be one that has other things too, such as scripts/. So of its ignored files
 * only the scripts count, and all that husky generates in a folder called "_".
 */
gboolean cordon_hooks_need(const char *hooks, const CordonEntry *entry)
{
    const char *path = cordon_checkout_path(entry->checkout, entry->path);

    if (hooks == NULL || *hooks == '\0')
        return FALSE;
    g_autofree char *parent = cordon_change_path_parent(path);
    g_autofree char *husky = g_str_equal(cordon_change_path_name(hooks), "_")
                                 ? g_strdup(hooks)
                                 : cordon_change_path_join(hooks, "_");

    if (S_ISDIR(entry->stamp.mode))
        return cordon_path_is_within(husky, path);
    if (!g_str_equal(parent, husky) && !(g_str_equal(parent, hooks) && is_script(entry)))
        return FALSE;
    g_autoptr(GBytes) script = cordon_read_beneath(entry->root, entry->path, LFS_HOOK_MAX);

    return !cordon_hooks_is_for_lfs(script);
}
