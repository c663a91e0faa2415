#include "review/commits.h"

#include "base/json.h"
#include "changes/manifest.h"
#include "messages/set.h"
#include "review/set-job.h"

#define LIST_MAX (128 << 20)
#define LINES_MAX 1000000

static GBytes *ask(const char *name, const CordonChanges *changes, json_t *arguments, guint64 limit,
                   GError **error)
{
    g_autoptr(CordonSetJob) job = cordon_set_job_new_in_project(name, changes, arguments, error);

    return cordon_set_job_run(job, limit, error);
}

GStrv cordon_review_list_commits(const CordonChanges *changes, GError **error)
{
    g_autoptr(GBytes) list = ask("list-commits", changes, NULL, LIST_MAX, error);

    if (list == NULL)
        return NULL;

    g_autofree char *text = g_strndup(g_bytes_get_data(list, NULL), g_bytes_get_size(list));
    if (g_str_has_suffix(text, "\n"))
        text[strlen(text) - 1] = '\0';
    return g_strsplit(text, "\n", LINES_MAX);
}

GStrv cordon_review_place_tips(const CordonChanges *changes, GError **error)
{
    g_autoptr(GBytes) list = ask("place-tips", changes, NULL, LIST_MAX, error);

    return list != NULL
               ? cordon_set_read_places(list, cordon_changes_totals(changes, FALSE).tips, error)
               : NULL;
}

GBytes *cordon_review_show_commits(const CordonChanges *changes, const char *path, GError **error)
{
    return ask("show-commits", changes, json_pack("{so}", "path", cordon_json_from_bytes(path)),
               G_MAXUINT64, error);
}

static GPtrArray *ask_paths(const CordonChanges *changes, gboolean only_unshown, GError **error)
{
    if (!cordon_changes_has_tips(changes))
        return g_ptr_array_new();

    g_autoptr(GBytes) list =
        ask("commit-paths", changes, json_pack("{sb}", "unshown", only_unshown), LIST_MAX, error);
    return list != NULL ? cordon_set_read_paths(list, error) : NULL;
}

GPtrArray *cordon_review_commit_paths(const CordonChanges *changes, GError **error)
{
    return ask_paths(changes, FALSE, error);
}

GPtrArray *cordon_review_unshown_paths(const CordonChanges *changes, GError **error)
{
    return ask_paths(changes, TRUE, error);
}

GHashTable *cordon_review_tips_touching(const CordonChanges *changes, const GPtrArray *paths,
                                        GError **error)
{
    json_t *named = json_array();

    for (guint i = 0; i < paths->len; i++)
        json_array_append_new(named, cordon_json_from_bytes(paths->pdata[i]));

    g_autoptr(CordonSetJob) job = cordon_set_job_new_in_project(
        "tips-touch", changes, json_pack("{so}", "paths", named), error);
    g_autoptr(GBytes) answers =
        cordon_set_job_ask(job, cordon_changes_totals(changes, FALSE).tips, error);

    if (answers == NULL)
        return NULL;

    GHashTable *found = g_hash_table_new(NULL, NULL);
    const char *answer = g_bytes_get_data(answers, NULL);
    for (guint i = 0; i < changes->repositories->len; i++) {
        const GPtrArray *tips = ((CordonCommits *)changes->repositories->pdata[i])->tips;

        for (guint n = 0; n < tips->len; n++) {
            if (*answer++)
                g_hash_table_add(found, tips->pdata[n]);
        }
    }
    return found;
}

gboolean cordon_review_is_ancestor(const CordonChanges *changes, const char *home,
                                   const char *ancestor, const char *commit)
{
    g_autoptr(CordonSetJob) job =
        cordon_set_job_new_in_project("is-ancestor", changes,
                                      json_pack("{so ss ss}", "home", cordon_json_from_bytes(home),
                                                "ancestor", ancestor, "commit", commit),
                                      NULL);
    g_autoptr(GBytes) answer = cordon_set_job_ask(job, 1, NULL);

    return answer != NULL && *(const char *)g_bytes_get_data(answer, NULL);
}

static json_t *describe_log(const CordonChanges *changes)
{
    g_auto(GStrv) lines = cordon_changes_has_tips(changes)
                              ? cordon_review_list_commits(changes, NULL)
                              : g_new0(char *, 1);

    return lines != NULL ? cordon_json_from_strv((const char *const *)lines) : json_null();
}

/* @ref is at the first of the refs that cordon_review_place_tips() gave for @commits. */
static void rename_tips(json_t *json, const CordonCommits *commits, char **ref)
{
    gsize seen[2] = { 0 };

    for (guint i = 0; i < commits->tips->len; i++) {
        gboolean is_branch = cordon_ref_is_branch(((CordonTip *)commits->tips->pdata[i])->ref);
        json_t *list = json_object_get(json, is_branch ? "branches" : "refs");

        json_object_set_new(json_array_get(list, seen[is_branch]++), "name",
                            cordon_json_from_bytes(cordon_ref_shorten(ref[i])));
    }
}

static void describe_places(json_t *json, const CordonChanges *changes)
{
    g_auto(GStrv) refs =
        cordon_changes_has_tips(changes) ? cordon_review_place_tips(changes, NULL) : NULL;
    char **ref = refs;

    for (guint i = 0; refs != NULL && i < changes->repositories->len; i++) {
        const CordonCommits *commits = changes->repositories->pdata[i];

        rename_tips(i == 0 ? json : json_array_get(json_object_get(json, "nested"), i - 1), commits,
                    ref);
        ref += commits->tips->len;
    }
}

json_t *cordon_review_describe(const CordonChanges *changes)
{
    g_autoptr(GPtrArray) paths = cordon_review_commit_paths(changes, NULL);
    json_t *json = cordon_changes_to_json(changes),
           *list = paths != NULL ? json_array() : json_null();

    for (guint i = 0; paths != NULL && i < paths->len; i++)
        json_array_append_new(list, cordon_json_from_bytes(paths->pdata[i]));
    json_object_set_new(json, "paths_in_commits", list);
    json_object_set_new(json, "log", describe_log(changes));
    describe_places(json, changes);
    return json;
}
