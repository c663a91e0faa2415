#include "agent/kit-project.h"

#include "agent/kit-imports.h"
#include "agent/kit-settings.h"
#include "agent/user-file.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "discover/project.h"
#include "git/ignore.h"

#include <stdlib.h>
#include <string.h>

#define DASHED "{project-dashed}"
#define MARKED "{project-marked}"
#define MARK ".project_root"

/* Agents read these in every folder up to the root, and the guest has none of those folders. */
static void note_above(CordonKit *kit, const char *name)
{
    g_autofree char *folder = g_strdup(kit->policy->project);

    for (char *slash; strchr(name, '/') == NULL && (slash = strrchr(folder, '/')) != NULL;) {
        *slash = '\0';
        g_autofree char *path = g_strconcat(folder, "/", name, NULL);
        g_autofree char *shown = cordon_kit_show(kit, path);

        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            cordon_kit_note(
                kit, "%s: it lies above the project; import it in your own instructions", shown);
    }
}

/* Such a link goes in as a link, and the project's rules decide about what it leads to. */
static gboolean stays_in_project(const CordonKit *kit, const char *name)
{
    g_autofree char *path = g_build_filename(kit->policy->project, name, NULL);
    g_autofree char *real = realpath(path, NULL);

    return real != NULL && !g_str_equal(real, path) &&
           cordon_path_is_within(real, kit->policy->project);
}

/* What is included is not scanned again. */
static gboolean may_include(CordonKit *kit, const char *name)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(GBytes) bytes = cordon_kit_read_project(kit, name, &failure);

    if (bytes == NULL) {
        g_autofree char *path = g_build_filename(kit->policy->project, name, NULL);

        if (cordon_error_code(failure) == CORDON_ERROR_NOT_FOUND)
            return FALSE;
        if (stays_in_project(kit, name))
            return g_file_test(path, G_FILE_TEST_IS_SYMLINK);
        cordon_kit_note(kit, "%s", failure->message);
        return FALSE;
    }

    const char *text = g_bytes_get_data(bytes, NULL);
    const char *secret = cordon_scanner_find(kit->scanner, text, g_bytes_get_size(bytes));
    cordon_kit_note_imports(kit, name, text);
    if (secret != NULL)
        cordon_kit_note(kit,
                        "the project's %s, unless it is committed: it holds %s; pass that with "
                        "--secret instead",
                        name, secret);
    return secret == NULL;
}

gboolean cordon_kit_add_project_files(CordonKit *kit, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (char **name = kit->profile->project_files; *name != NULL; name++) {
        note_above(kit, *name);
        if (may_include(kit, *name))
            g_ptr_array_add(names, *name);
    }
    if (names->len == 0)
        return TRUE;

    g_autoptr(CordonProject) project = cordon_project_open(kit->policy->project, error);
    g_autoptr(GHashTable) ignored =
        project != NULL ? cordon_project_ignored(project, names, error) : NULL;
    for (guint i = 0; ignored != NULL && i < names->len; i++) {
        if (!g_hash_table_contains(ignored, names->pdata[i]))
            continue;
        if (!cordon_policy_set(kit->policy, "include", names->pdata[i], error))
            return FALSE;
        cordon_kit_list(kit, names->pdata[i]);
    }
    return ignored != NULL;
}

/* As JavaScript would do it: a dash for each UTF-16 unit that is no ASCII letter or digit. */
static char *dashed(const char *path)
{
    g_autofree char *valid = g_utf8_make_valid(path, -1);
    GString *name = g_string_new(NULL);

    for (const char *at = valid; *at != '\0'; at = g_utf8_next_char(at)) {
        if (g_ascii_isalnum(*at))
            g_string_append_c(name, *at);
        else
            g_string_append(name, g_utf8_get_char(at) > 0xffff ? "--" : "-");
    }
    return g_string_free(name, FALSE);
}

/* The worktrees of a repository share one memory. */
static char *main_worktree(const char *root)
{
    g_autofree char *git = g_build_filename(root, ".git", NULL);
    g_autoptr(CordonProject) project =
        g_file_test(git, G_FILE_TEST_IS_REGULAR) ? cordon_project_open(root, NULL) : NULL;

    if (project == NULL || project->common_dir == NULL ||
        !g_str_has_suffix(project->common_dir, "/.git"))
        return g_strdup(root);
    return g_path_get_dirname(project->common_dir);
}

/* Returns: the name of the folder at MARKED in @pattern whose MARK names the project, or NULL. */
static char *marked(const CordonKit *kit, const char *pattern)
{
    g_autofree char *above = g_strndup(pattern, strstr(pattern, MARKED) - pattern);
    g_autofree char *folder = cordon_user_path(kit->profile, above);
    g_auto(GStrv) names = cordon_list_folder(folder, NULL);

    for (char **name = names; name != NULL && *name != NULL; name++) {
        g_autofree char *mark = g_build_filename(folder, *name, MARK, NULL), *text = NULL;

        if (g_file_get_contents(mark, &text, NULL, NULL) &&
            g_str_equal(g_strchomp(text), kit->policy->project))
            return g_strdup(*name);
    }
    return NULL;
}

static char *fill(const char *pattern, const char *project, const char *marked_name)
{
    g_autofree char *name = dashed(project);
    GString *path = g_string_new(pattern);

    g_string_replace(path, DASHED, name, 0);
    if (marked_name != NULL)
        g_string_replace(path, MARKED, marked_name, 0);
    return g_string_free(path, FALSE);
}

void cordon_kit_add_memory(CordonKit *kit)
{
    const char *project = kit->policy->project;

    for (char **pattern = kit->profile->memory; *pattern != NULL; pattern++) {
        g_autofree char *name = strstr(*pattern, MARKED) != NULL ? marked(kit, *pattern) : NULL;
        g_autofree char *shared = main_worktree(project), *usual = fill(*pattern, shared, name);
        g_autofree char *source = cordon_user_path(kit->profile, usual);
        g_autofree char *path = fill(*pattern, project, name);
        g_autoptr(GPtrArray) added = cordon_kit_add_tree(kit, source, path);

        kit->has_memory |= added->len > 0;
    }
}
