#include "intake/ignored.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/worktree.h"
#include "intake/lent.h"

#include <string.h>
#include <sys/stat.h>

#define NAMED_MAX 5
#define LISTING_SECONDS 60 /* git walks the whole work tree */

static gboolean list_tops(CordonIgnored *ignored, GError **error)
{
    const CordonProject *project = ignored->project;
    const CordonGit git = { .view = &project->view,
                            .work_tree = project->root,
                            .limits.matching = LISTING_SECONDS };
    g_autoptr(GBytes) output = cordon_git_run(
        &git,
        CORDON_STRV("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"),
        error);
    if (output == NULL)
        return FALSE;

    g_autoptr(GPtrArray) paths = cordon_git_split(output);
    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];

        g_ptr_array_add(ignored->tops, g_strndup(path, strlen(path) - g_str_has_suffix(path, "/")));
    }
    g_ptr_array_sort(ignored->tops, cordon_path_compare);
    return TRUE;
}

static gboolean refuse_pipes(const CordonSurvey *survey, const char *folder, GError **error)
{
    for (guint i = 0; i < survey->pipes->len; i++) {
        g_autofree char *shown = cordon_text_escape(survey->pipes->pdata[i]);

        if (cordon_path_is_within(survey->pipes->pdata[i], folder))
            return cordon_fail(
                error, "%s is a named pipe, on which git would wait for ever; remove it", shown);
    }
    return TRUE;
}

CordonIgnored *cordon_ignored_find(const CordonSurvey *survey, const char *folder, GError **error)
{
    g_autofree char *root = g_build_filename(survey->changes->project, folder, NULL);
    g_autoptr(CordonIgnored) ignored = g_new(CordonIgnored, 1);

    *ignored = (CordonIgnored){ cordon_lent_project(root, error), -1,
                                g_ptr_array_new_with_free_func(g_free) };
    if (ignored->project == NULL || (ignored->root = cordon_worktree_open(root, error)) < 0 ||
        !refuse_pipes(survey, folder, error) || !list_tops(ignored, error))
        return NULL;
    return g_steal_pointer(&ignored);
}

void cordon_ignored_free(CordonIgnored *ignored)
{
    g_clear_pointer(&ignored->project, cordon_project_free);
    cordon_close(&ignored->root);
    g_ptr_array_unref(ignored->tops);
    g_free(ignored);
}

/* Returns: the index of the first top that does not sort before @path. */
static guint find_place(const GPtrArray *tops, const char *path)
{
    guint low = 0, high = tops->len;

    while (low < high) {
        guint middle = low + (high - low) / 2;

        if (strcmp(tops->pdata[middle], path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

GPtrArray *cordon_ignored_within(const CordonIgnored *ignored, const char *path)
{
    const GPtrArray *tops = ignored->tops;
    GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *above = g_strdup(path);
    g_autofree char *prefix = g_strconcat(path, *path != '\0' ? "/" : "", NULL);

    for (; *above != '\0'; cordon_change_path_ascend(above)) {
        guint at = find_place(tops, above);

        if (at < tops->len && g_str_equal(tops->pdata[at], above)) {
            if (cordon_worktree_mode(ignored->root, path) != 0)
                g_ptr_array_add(found, g_strdup(path));
            return found;
        }
    }
    for (guint at = find_place(tops, prefix);
         at < tops->len && g_str_has_prefix(tops->pdata[at], prefix); at++)
        g_ptr_array_add(found, g_strdup(tops->pdata[at]));
    return found;
}

gboolean cordon_ignored_list(const CordonIgnored *ignored, const char *path, guint limit,
                             GPtrArray *files)
{
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    guint32 mode = cordon_worktree_mode(ignored->root, path);

    if (mode != 0)
        g_ptr_array_add(S_ISDIR(mode) ? folders : files, g_strdup(path));
    for (guint next = 0; next < folders->len; next++) {
        g_autoptr(GHashTable) names = cordon_worktree_list(ignored->root, folders->pdata[next]);
        g_autoptr(GPtrArray) sorted = names != NULL ? cordon_path_keys(names) : NULL;

        for (guint i = 0; sorted != NULL && i < sorted->len; i++) {
            guint type = GPOINTER_TO_UINT(g_hash_table_lookup(names, sorted->pdata[i]));

            if (files->len + folders->len > limit)
                return FALSE;
            g_ptr_array_add(S_ISDIR(type) && !g_str_equal(sorted->pdata[i], ".git") ? folders
                                                                                    : files,
                            cordon_change_path_join(folders->pdata[next], sorted->pdata[i]));
        }
    }
    return TRUE;
}

static guint depth_of(const char *path)
{
    guint depth = 0;

    for (; *path != '\0'; path++)
        depth += *path == '/';
    return depth;
}

/* Settings and keys lie near the top, and must not drown in a folder of dependencies. */
static int nearest_first(gconstpointer a, gconstpointer b)
{
    int order = (int)depth_of(*(char *const *)a) - (int)depth_of(*(char *const *)b);

    return order != 0 ? order : cordon_path_compare(a, b);
}

char *cordon_ignored_describe(const GPtrArray *paths, const char *folder)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    GString *text = g_string_new(NULL);

    g_ptr_array_extend(sorted, (GPtrArray *)paths, NULL, NULL);
    g_ptr_array_sort(sorted, nearest_first);
    for (guint i = 0; i < MIN(sorted->len, NAMED_MAX); i++) {
        g_autofree char *path = cordon_change_path_join(folder, sorted->pdata[i]);

        g_string_append_printf(text, "%s%.200s", i > 0 ? ", " : "", path);
    }
    if (sorted->len > NAMED_MAX)
        g_string_append_printf(text, " and %u more", sorted->len - NAMED_MAX);
    return g_string_free(text, FALSE);
}
