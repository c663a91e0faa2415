#include "git/ignore.h"

#include <string.h>
#include <sys/stat.h>

#include "base/hash.h"

/* Adds to @ignored those of @paths that are, given that the project starts @skip bytes in. */
static gboolean add_ignored(const CordonProject *project, const GPtrArray *paths, gsize skip,
                            GHashTable *ignored, GError **error)
{
    g_autoptr(GString) question = g_string_new(NULL);
    const CordonGit git = { .view = &project->view,
                            .work_tree = project->root,
                            .place = project->root,
                            .input = question,
                            .limits.matching = CORDON_GIT_SECONDS(paths->len),
                            .worst_status = 1 };

    /* "./" keeps a leading colon from being read as pathspec magic. */
    for (guint i = 0; i < paths->len; i++)
        g_string_append_printf(question, "./%s%c", (char *)paths->pdata[i] + skip, '\0');
    g_autoptr(GBytes) output =
        cordon_git_run(&git, CORDON_STRV("check-ignore", "--no-index", "--stdin", "-z"), error);

    if (output == NULL)
        return FALSE;
    g_autoptr(GPtrArray) answer = cordon_git_split(output);

    /* The answer is the question without the paths that are not ignored. */
    for (guint i = 0, next = 0; i < paths->len && next < answer->len; i++) {
        const char *path = answer->pdata[next];

        if (g_str_has_prefix(path, "./") && g_str_equal(path + 2, (char *)paths->pdata[i] + skip)) {
            g_hash_table_add(ignored, paths->pdata[i]);
            next++;
        }
    }
    return TRUE;
}

/* Returns: the set of folders above @paths, each with a "/" at its end. */
static GHashTable *list_folders_above(const GPtrArray *paths)
{
    GHashTable *folders = g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, NULL);

    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];

        for (gsize end = strlen(path); end > 0; end--) {
            if (path[end - 1] == '/' && !g_hash_table_add(folders, g_strndup(path, end)))
                break;
        }
    }
    return folders;
}

/* A nested repository that is not followed is walked as a folder, but has rules of its own. */
static gboolean add_ignored_in_nested(const CordonProject *project, const char *folder,
                                      const GPtrArray *paths, GHashTable *ignored, GError **error)
{
    g_autofree char *top =
        g_strdup_printf("%s/%.*s", project->root, (int)strlen(folder) - 1, folder);
    g_autofree char *dot_git = g_strconcat(top, "/.git", NULL);
    struct stat status;

    if (lstat(dot_git, &status) < 0)
        return TRUE;
    g_autoptr(CordonProject) nested = project->open(top, error);
    g_autoptr(GPtrArray) inner = g_ptr_array_new();

    if (nested == NULL || nested->unfollowed_dir == NULL)
        return nested != NULL;
    for (guint i = 0; i < paths->len; i++) {
        if (g_str_has_prefix(paths->pdata[i], folder))
            g_ptr_array_add(inner, paths->pdata[i]);
    }
    return add_ignored(nested, inner, strlen(folder), ignored, error);
}

GHashTable *cordon_project_ignored_directly(const CordonProject *project, const GPtrArray *paths,
                                            GError **error)
{
    g_autoptr(GHashTable) ignored = g_hash_table_new(cordon_hash_string, g_str_equal);
    g_autoptr(GHashTable) set = list_folders_above(paths);
    g_autofree const char **folders = (const char **)g_hash_table_get_keys_as_array(set, NULL);

    if (paths->len == 0)
        return g_steal_pointer(&ignored);
    for (guint i = 0; folders[i] != NULL; i++) {
        if (!add_ignored_in_nested(project, folders[i], paths, ignored, error))
            return NULL;
    }
    return add_ignored(project, paths, 0, ignored, error) ? g_steal_pointer(&ignored) : NULL;
}

/* Git refuses to answer for a path beyond a link, so the link answers for it. */
static char *cut_at_link(const char *root, const char *path)
{
    g_autofree char *full = g_strconcat(root, "/", path, NULL);
    char *start = full + strlen(root) + 1;

    for (char *slash = strchr(start, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (g_file_test(full, G_FILE_TEST_IS_SYMLINK))
            break;
        *slash = '/';
    }
    return g_strdup(start);
}

GHashTable *cordon_project_ignored(const CordonProject *project, const GPtrArray *paths,
                                   GError **error)
{
    g_autoptr(GPtrArray) asked = g_ptr_array_new_full(paths->len, g_free);

    for (guint i = 0; i < paths->len; i++)
        g_ptr_array_add(asked, cut_at_link(project->root, paths->pdata[i]));
    g_autoptr(GHashTable) answers = cordon_project_ignored_directly(project, asked, error);

    if (answers == NULL)
        return NULL;
    GHashTable *ignored = g_hash_table_new(cordon_hash_string, g_str_equal);

    for (guint i = 0; i < paths->len; i++) {
        if (g_hash_table_contains(answers, asked->pdata[i]))
            g_hash_table_add(ignored, paths->pdata[i]);
    }
    return ignored;
}
