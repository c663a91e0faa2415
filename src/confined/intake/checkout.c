#include "intake/checkout.h"

#include "base/error.h"
#include "base/path.h"
#include "changes/worktree.h"
#include "intake/ignored.h"
#include "intake/lent.h"

#include <string.h>
#include <sys/stat.h>

#define NAMES_MAX 1000

static const char *inner_path(const CordonCandidate *candidate)
{
    const char *rest = candidate->path + strlen(cordon_commits_home(candidate->commits));

    return rest + (*rest == '/');
}

/* Returns: (nullable): what stands at @path on the host, or a file where it needs a folder. */
static char *find_obstacle(int root, const char *path)
{
    g_autofree char *above = g_strdup(path);

    for (; *above != '\0'; cordon_change_path_ascend(above)) {
        guint32 mode = cordon_worktree_mode(root, above);

        if (mode != 0)
            return S_ISDIR(mode) && strcmp(above, path) != 0 ? NULL : g_steal_pointer(&above);
    }
    return NULL;
}

/* Git refuses to lose an untracked file, but takes an ignored one for expendable. */
static void judge_overwriting(const CordonIgnored *ignored, CordonCandidate *candidate)
{
    g_autofree char *obstacle = find_obstacle(ignored->root, inner_path(candidate));
    g_autoptr(GPtrArray) tops = obstacle != NULL ? cordon_ignored_within(ignored, obstacle) : NULL;
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    gboolean whole = TRUE;

    for (guint i = 0; tops != NULL && whole && i < tops->len; i++)
        whole = cordon_ignored_list(ignored, tops->pdata[i], NAMES_MAX, files);
    if (whole && files->len == 0)
        return;

    g_autofree char *names =
        cordon_ignored_describe(whole ? files : tops, cordon_commits_home(candidate->commits));
    cordon_candidate_hold(candidate, "a merge or checkout would overwrite your ignored %s", names);
}

GHashTable *cordon_checkout_find_filters(const CordonProject *project, const GPtrArray *paths,
                                         gboolean with_lfs, GError **error)
{
    g_autoptr(GString) question = g_string_new(NULL);
    const CordonGit git = { .view = &project->view,
                            .work_tree = project->root,
                            .input = question,
                            .limits.matching = CORDON_GIT_SECONDS(paths->len) };

    if (project->git_dir == NULL)
        return cordon_change_path_table(NULL);
    for (guint i = 0; i < paths->len; i++)
        g_string_append_printf(question, "%s%c", (char *)paths->pdata[i], '\0');

    g_autoptr(GBytes) output =
        cordon_git_run(&git, CORDON_STRV("check-attr", "--stdin", "-z", "filter"), error);
    if (output == NULL)
        return NULL;

    /* PATH, "filter" and VALUE, for each. */
    g_autoptr(GPtrArray) fields = cordon_git_split(output);
    if (fields->len != 3 * paths->len) {
        cordon_fail(error, "git check-attr printed something unexpected");
        return NULL;
    }

    GHashTable *filters = cordon_change_path_table(g_free);
    for (guint i = 0; i < paths->len; i++) {
        const char *filter = fields->pdata[3 * i + 2];

        if (!g_strv_contains(CORDON_STRV("unspecified", "unset", "set", ""), filter) &&
            (with_lfs || !g_str_equal(filter, "lfs")))
            g_hash_table_insert(filters, g_strdup(paths->pdata[i]), g_strdup(filter));
    }
    return filters;
}

/*
 * The guest has none of the user's filters. What it commits is stored as it is, be that the
 * plaintext of an encrypted file, and is the input of the user's program at the next checkout.
 */
static gboolean judge_filters(const CordonProject *project, const GPtrArray *candidates,
                              GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new();

    for (guint i = 0; i < candidates->len; i++)
        g_ptr_array_add(paths, (char *)inner_path(candidates->pdata[i]));

    g_autoptr(GHashTable) filters = cordon_checkout_find_filters(project, paths, FALSE, error);
    for (guint i = 0; filters != NULL && i < candidates->len; i++) {
        CordonCandidate *candidate = candidates->pdata[i];
        const char *filter = g_hash_table_lookup(filters, paths->pdata[i]);

        if (filter != NULL && S_ISREG(candidate->mode[CORDON_NEW]))
            cordon_candidate_hold(candidate,
                                  "was committed without the filter \"%.80s\", which a checkout "
                                  "would run on it",
                                  filter);
    }
    return filters != NULL;
}

GHashTable *cordon_checkout_find_filtered(const CordonChanges *changes, GError **error)
{
    g_autoptr(CordonProject) project = cordon_lent_project(changes->project, error);
    g_autoptr(GPtrArray) paths = g_ptr_array_new();

    for (guint i = 0; i < changes->files->len; i++) {
        const CordonChange *change = changes->files->pdata[i];

        if (S_ISREG(change->mode[CORDON_NEW]))
            g_ptr_array_add(paths, change->path);
    }
    return project != NULL ? cordon_checkout_find_filters(project, paths, FALSE, error) : NULL;
}

static gboolean judge_work_tree(const CordonSurvey *survey, const char *folder,
                                const GPtrArray *candidates, GError **error)
{
    g_autoptr(CordonIgnored) ignored = cordon_ignored_find(survey, folder, error);

    for (guint i = 0; ignored != NULL && i < candidates->len; i++)
        judge_overwriting(ignored, candidates->pdata[i]);
    return ignored != NULL && judge_filters(ignored->project, candidates, error);
}

gboolean cordon_checkout_judge(const CordonSurvey *survey, const GPtrArray *candidates,
                               GError **error)
{
    g_autoptr(GHashTable) groups = cordon_change_path_table((GDestroyNotify)g_ptr_array_unref);

    for (guint i = 0; i < candidates->len; i++) {
        CordonCandidate *candidate = candidates->pdata[i];

        if (candidate->change != NULL || candidate->mode[CORDON_NEW] == 0)
            continue;

        const char *home = cordon_commits_home(candidate->commits);
        if (!g_hash_table_contains(groups, home))
            g_hash_table_insert(groups, g_strdup(home), g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(groups, home), candidate);
    }

    g_autoptr(GPtrArray) folders = cordon_path_keys(groups);
    for (guint i = 0; i < folders->len; i++) {
        if (!judge_work_tree(survey, folders->pdata[i],
                             g_hash_table_lookup(groups, folders->pdata[i]), error))
            return FALSE;
    }
    return TRUE;
}
