/* What the user's git would run: hooks, as files or as settings, and any other setting's words. */
#include "intake/references-git.h"

#include "changes/path.h"
#include "changes/worktree.h"
#include "discover/config.h"
#include "discover/files.h"
#include "git/project.h"
#include "intake/references-words.h"

#include <stdlib.h>
#include <string.h>

#define BY_SETTINGS "git's configuration"

/* The survey stays out of .git, so it knows no link there. The target need not exist yet. */
static char *behind_links(const char *path)
{
    g_autofree char *real = realpath(path, NULL);
    g_autofree char *target = g_file_read_link(path, NULL);
    g_autofree char *parent = g_path_get_dirname(path);

    if (real != NULL)
        return g_steal_pointer(&real);
    return g_canonicalize_filename(target != NULL ? target : path, parent);
}

/* Adds the absolute path @file, and where it leads, if they are in the project. */
static void add_file(CordonReferences *references, const char *file, CordonNaming naming,
                     const char *by)
{
    g_autofree char *plain = g_canonicalize_filename(file, "/");
    g_autofree char *real = behind_links(plain);
    const CordonOrigin origin = { .by = by, .folder = "" };

    cordon_references_try(references, &origin, plain, naming);
    cordon_references_try(references, &origin, real, naming);
}

/* Hooks may lie outside the project, but they run at the top of their work tree, @top. */
static void read_hooks(CordonReferences *references, const char *folder, const char *top)
{
    g_autoptr(GDir) hooks = g_dir_open(folder, 0, NULL);

    add_file(references, folder, CORDON_NAMED_FOLDER, "git, as a hook");
    for (const char *name; hooks != NULL && (name = g_dir_read_name(hooks)) != NULL;) {
        g_autofree char *file = g_build_filename(folder, name, NULL);
        g_autofree char *inside = cordon_survey_resolve(references->survey, "", file, FALSE);
        const char *by = cordon_references_keep(references, inside != NULL ? inside : file);

        if (g_str_has_suffix(name, ".sample"))
            continue;
        add_file(references, file, CORDON_NAMED_SCRIPT, by);

        g_autoptr(GBytes) bytes =
            g_file_test(file, G_FILE_TEST_IS_REGULAR) ? cordon_content_map(file, NULL) : NULL;
        gsize size = bytes != NULL ? MIN(g_bytes_get_size(bytes), CORDON_CANDIDATE_SIZE_MAX) : 0;
        if (size == 0 || !cordon_references_spend(references, size))
            continue;

        g_autofree char *text = g_strndup(g_bytes_get_data(bytes, NULL), size);
        cordon_references_read(
            references, &(CordonOrigin){ by, top, NULL, cordon_references_kind(name, text) }, text);
    }
}

static void read_setting(CordonReferences *references, const CordonGitSetting *setting,
                         const char *root, const char *top)
{
    const char *key = setting->key, *value = setting->value;
    g_autofree char *beside = g_path_get_dirname(setting->file);
    g_autofree char *named =
        cordon_git_config_path(value, g_str_has_prefix(key, "include") ? beside : root);

    if (g_str_equal(key, "core.hookspath")) {
        read_hooks(references, named, top);
    } else if (g_str_has_prefix(key, "include") || g_str_equal(key, "core.attributesfile")) {
        add_file(references, named, CORDON_NAMED_LEAF, BY_SETTINGS);
    } else if (!g_str_has_prefix(key, "branch.") && !g_str_has_prefix(key, "submodule.") &&
               !g_str_has_suffix(key, ".url") && !g_str_has_suffix(key, ".fetch") &&
               !g_str_equal(key, "core.excludesfile")) {
        g_autofree char *by = g_strdup_printf("%.80s in %s", key, BY_SETTINGS);
        const CordonOrigin origin = { cordon_references_keep(references, by), top, NULL,
                                      CORDON_TEXT_SHELL };

        cordon_references_read(references, &origin, value + (*value == '!'));
    }
}

gboolean cordon_references_read_git(CordonReferences *references, const char *folder,
                                    GError **error)
{
    g_autofree char *root = g_build_filename(references->survey->changes->project, folder, NULL);
    g_autoptr(CordonProject) project = cordon_project_open(root, error);

    if (project == NULL || (project->git_dir == NULL && project->unfollowed_dir == NULL))
        return project != NULL;

    g_autoptr(GPtrArray) settings =
        project->git_dir != NULL
            ? cordon_git_config_load(project->git_dir, error)
            : cordon_git_config_load_unfollowed(project->unfollowed_dir, TRUE, error);
    g_autofree char *common = cordon_git_common_dir(
        project->git_dir != NULL ? project->git_dir : project->unfollowed_dir);
    g_autofree char *hooks = g_build_filename(common, "hooks", NULL);
    const char *last = "";

    if (settings == NULL)
        return FALSE;
    read_hooks(references, hooks, folder);
    for (guint i = 0; i < settings->len; i++) {
        const CordonGitSetting *setting = settings->pdata[i];

        /* The user's own may be a link into a project of dotfiles. */
        if (!g_str_equal(setting->file, last))
            add_file(references, last = setting->file, CORDON_NAMED_LEAF, BY_SETTINGS);
        read_setting(references, setting, project->root, folder);
    }
    return TRUE;
}
