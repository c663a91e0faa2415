#include "intake/log.h"

#include "base/path.h"
#include "changes/refs.h"
#include "intake/commits-blobs.h"
#include "intake/commits-merges.h"
#include "intake/commits.h"
#include "intake/lent.h"
#include "intake/since.h"

#include <string.h>

static void append_bytes(GString *text, GBytes *bytes)
{
    g_string_append_len(text, g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes));
}

static GBytes *list_all(const CordonChanges *changes, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (guint i = 0; i < changes->repositories->len; i++) {
        const CordonCommits *commits = changes->repositories->pdata[i];

        if (commits->tips->len == 0)
            continue;

        g_autoptr(CordonRepository) repository = cordon_commits_open(changes, commits, error);
        g_autoptr(GBytes) list =
            repository != NULL
                ? cordon_commits_list_new(repository, commits, "--format=%h %s", error)
                : NULL;
        if (list == NULL)
            return NULL;
        append_bytes(text, list);
    }
    return g_string_free_to_bytes(g_steal_pointer(&text));
}

static GBytes *show(const CordonRepository *repository, const GString *input, const char *format,
                    const char *path, GError **error)
{
    /* A path that is held is shown as text even if an attribute calls it binary. */
    return cordon_repository_run(repository,
                                 CORDON_STRV("--literal-pathspecs", "diff-tree", "--stdin", "-r",
                                             "--cc", "--root", "--patch", "--no-ext-diff",
                                             "--no-textconv", "--ignore-submodules=none", format,
                                             path != NULL ? "--no-renames" : "--find-renames",
                                             path != NULL ? "--text" : "--always", "--", path),
                                 input, error);
}

/* Whether the patch of one file, @part, occurs in @text. Its headers name both versions. */
static gboolean is_shown(const GString *text, GBytes *part)
{
    gsize size;
    const char *data = g_bytes_get_data(part, &size);
    const char *start =
        size > 0 ? memmem(data, size, "\ndiff --git ", strlen("\ndiff --git ")) : NULL;

    return start == NULL ||
           memmem(text->str, text->len, start, size - (gsize)(start - data)) != NULL;
}

/* A harmless edit on top of an old commit also takes back all that the file has gained since. */
static gboolean add_tips(const CordonRepository *repository, const CordonCommits *commits,
                         const char *path, GString *text, GError **error)
{
    for (guint i = 0; i < commits->tips->len; i++) {
        g_autoptr(GString) input = g_string_new(NULL);

        cordon_commits_append_tip(input, commits->tips->pdata[i]);

        g_autoptr(GBytes) part = show(
            repository, input, "--format=commit %H, against where the guest started", path, error);
        if (part == NULL)
            return FALSE;
        if (!is_shown(text, part))
            append_bytes(text, part);
    }
    return TRUE;
}

/* No commit shows what the guest took back by leaving one of the user's out. */
static gboolean add_rewrite(const CordonRepository *repository, const CordonTip *tip, GString *text,
                            GError **error)
{
    g_autoptr(GString) input = g_string_new(NULL);

    if (!cordon_since_is_dropped(repository, tip))
        return TRUE;
    cordon_commits_append_tip(input, tip);

    g_autoptr(GBytes) patch =
        show(repository, input, "--format=commit %H, against your commit %P", NULL, error);
    if (patch != NULL)
        append_bytes(text, patch);
    return patch != NULL;
}

static gboolean add_dropped(const CordonRepository *repository, const CordonCommits *commits,
                            const char *path, GString *text, GError **error)
{
    g_autoptr(GString) sides = cordon_commits_name_sides(repository, commits, error);
    g_autoptr(GString) input =
        sides != NULL ? cordon_merges_name_dropping(repository, sides, path, error) : NULL;
    g_autoptr(GBytes) patches =
        input != NULL
            ? show(repository, input, "--format=merge %H, against its parent %P", path, error)
            : NULL;

    if (patches != NULL)
        append_bytes(text, patches);
    return patches != NULL;
}

/* @path starts at the repository. */
static gboolean show_commits(const CordonChanges *changes, const CordonCommits *commits,
                             const char *path, GString *text, GError **error)
{
    g_autoptr(CordonRepository) repository = cordon_commits_open(changes, commits, error);
    g_autoptr(GString) input =
        repository != NULL ? cordon_commits_name_each(repository, commits, error) : NULL;
    g_autoptr(GBytes) patches =
        input != NULL ? show(repository, input, "--format=medium", path, error) : NULL;

    if (patches == NULL)
        return FALSE;
    if (*commits->path != '\0' && g_bytes_get_size(patches) > 0)
        g_string_append_printf(text, "In the repository %s:\n", commits->path);
    append_bytes(text, patches);
    if (path == NULL)
        return add_rewrite(repository, commits->tips->pdata[0], text, error);
    return add_dropped(repository, commits, path, text, error) &&
           add_tips(repository, commits, path, text, error);
}

static GBytes *show_all(const CordonChanges *changes, const char *path, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (guint i = 0; i < changes->repositories->len; i++) {
        const CordonCommits *commits = changes->repositories->pdata[i];
        gsize top = strlen(commits->path);

        if (commits->tips->len == 0 ||
            (path != NULL && (!cordon_path_is_within(path, commits->path) || path[top] == '\0')))
            continue;
        if (!show_commits(changes, commits, path != NULL ? path + top + (top > 0) : NULL, text,
                          error))
            return NULL;
    }
    return g_string_free_to_bytes(g_steal_pointer(&text));
}

/* Takes @text, which is NULL after a failure. */
static gboolean write_text(GBytes *text, GError **error)
{
    g_autoptr(GBytes) taken = text;

    return text != NULL &&
           cordon_task_write(g_bytes_get_data(taken, NULL), g_bytes_get_size(taken), error);
}

gboolean cordon_task_list_commits(CordonTask *task, GError **error)
{
    g_autoptr(CordonChanges) changes = cordon_task_set(task, error);

    return changes != NULL && write_text(list_all(changes, error), error);
}

gboolean cordon_task_show_commits(CordonTask *task, GError **error)
{
    g_autoptr(CordonChanges) changes = cordon_task_set(task, error);
    g_autofree char *path = cordon_task_text(task, "path");

    return changes != NULL && write_text(show_all(changes, path, error), error);
}

static gboolean has_side(const CordonChanges *changes, const CordonChange *change, guint32 mode,
                         const char *id)
{
    for (int side = CORDON_OLD; side <= CORDON_NEW; side++) {
        if (cordon_mode_simplify(change->mode[side]) != mode)
            continue;

        g_autoptr(GBytes) bytes = cordon_changes_read(changes, change, side, NULL);
        if (bytes != NULL && cordon_blob_has_id(bytes, id))
            return TRUE;
    }
    return FALSE;
}

/* Maps each file of the set that the guest's HEAD has to whether it has a third version of it. */
static gboolean compare_head(const CordonChanges *changes, const CordonCommits *commits,
                             GHashTable *in_head, GError **error)
{
    const CordonTip *head = commits->tips->len > 0 ? commits->tips->pdata[0] : NULL;

    if (head == NULL || !head->is_head)
        return TRUE;

    g_autoptr(CordonRepository) repository = cordon_commits_open(changes, commits, error);
    g_autoptr(GBytes) tree =
        repository != NULL
            ? cordon_repository_run(repository,
                                    CORDON_STRV("ls-tree", "-r", "-z", "--full-tree", head->commit),
                                    NULL, error)
            : NULL;
    g_autoptr(GPtrArray) records = tree != NULL ? cordon_git_split(tree) : NULL;

    for (guint i = 0; records != NULL && i < records->len; i++) {
        g_auto(GStrv) fields = g_strsplit_set(records->pdata[i], " \t", 4); /* MODE TYPE ID PATH */
        g_autofree char *path =
            g_strv_length(fields) == 4 ? cordon_change_path_join(commits->path, fields[3]) : NULL;
        const CordonChange *change = path != NULL ? cordon_changes_find(changes, path) : NULL;

        if (change == NULL)
            continue;

        guint32 mode = (guint32)g_ascii_strtoull(fields[0], NULL, 8);
        g_hash_table_insert(in_head, g_steal_pointer(&path),
                            GINT_TO_POINTER(!has_side(changes, change, mode, fields[2])));
    }
    return records != NULL;
}

/* A commit can delete a file that the work tree keeps, which is a third version too. */
static gboolean is_unshown(const CordonChanges *changes, GHashTable *in_head,
                           const CordonCandidate *candidate)
{
    const CordonChange *change = cordon_changes_find(changes, candidate->path);
    gpointer differs;

    if (change == NULL)
        return TRUE;
    if (g_hash_table_lookup_extended(in_head, candidate->path, NULL, &differs))
        return GPOINTER_TO_INT(differs);
    return candidate->mode[CORDON_NEW] == 0 && change->mode[CORDON_OLD] != 0 &&
           change->mode[CORDON_NEW] != 0;
}

gboolean cordon_task_commit_paths(CordonTask *task, GError **error)
{
    g_autoptr(CordonChanges) changes = cordon_task_set(task, error);
    g_autoptr(GPtrArray) candidates =
        g_ptr_array_new_with_free_func((GDestroyNotify)cordon_candidate_free);
    g_autoptr(GHashTable) set = cordon_change_path_table(NULL);
    g_autoptr(GHashTable) in_head = cordon_change_path_table(NULL);
    gboolean only_unshown = cordon_json_bool(task->arguments, "unshown");
    g_autoptr(GString) text = g_string_new(NULL);

    if (changes == NULL || !cordon_commits_add_candidates(changes, candidates, error))
        return FALSE;
    for (guint i = 0; only_unshown && i < changes->repositories->len; i++) {
        if (!compare_head(changes, changes->repositories->pdata[i], in_head, error))
            return FALSE;
    }
    for (guint i = 0; i < candidates->len; i++) {
        const CordonCandidate *candidate = candidates->pdata[i];

        if (!only_unshown || is_unshown(changes, in_head, candidate))
            g_hash_table_add(set, g_strdup(candidate->path));
    }

    g_autoptr(GPtrArray) paths = cordon_path_keys(set);
    for (guint i = 0; i < paths->len; i++)
        g_string_append_len(text, paths->pdata[i], (gssize)strlen(paths->pdata[i]) + 1);
    return cordon_task_write(text->str, text->len, error);
}

static gboolean touches(const CordonChanges *changes, const CordonCommits *commits, CordonTip *tip,
                        GHashTable *paths, gboolean *found, GError **error)
{
    g_autoptr(GPtrArray) candidates =
        g_ptr_array_new_with_free_func((GDestroyNotify)cordon_candidate_free);
    g_autoptr(GPtrArray) tips = g_ptr_array_new();
    CordonCommits alone = *commits;

    g_ptr_array_add(tips, tip);
    alone.tips = tips;
    if (!cordon_commits_gather(changes, &alone, candidates, error))
        return FALSE;
    *found = FALSE;
    for (guint i = 0; i < candidates->len; i++) {
        const CordonCandidate *candidate = candidates->pdata[i];

        *found |= g_hash_table_contains(paths, candidate->path) ||
                  candidate->mode[CORDON_NEW] == CORDON_MODE_SUBMODULE;
    }
    return TRUE;
}

gboolean cordon_task_tips_touch(CordonTask *task, GError **error)
{
    g_autoptr(CordonChanges) changes = cordon_task_set(task, error);
    g_autofree char **named = cordon_json_to_strv(json_object_get(task->arguments, "paths"));
    g_autoptr(GHashTable) paths = cordon_change_path_table(NULL);

    for (char **path = named; *path != NULL; path++)
        g_hash_table_add(paths, *path);
    for (guint i = 0; changes != NULL && i < changes->repositories->len; i++) {
        const CordonCommits *commits = changes->repositories->pdata[i];

        for (guint n = 0; n < commits->tips->len; n++) {
            gboolean found;

            if (!touches(changes, commits, commits->tips->pdata[n], paths, &found, error) ||
                !cordon_task_write(&(char){ (char)found }, 1, error))
                return FALSE;
        }
    }
    return changes != NULL;
}

static gboolean is_ancestor(const char *ancestor, const char *commit, gpointer repository)
{
    return cordon_repository_is_ancestor(repository, ancestor, commit);
}

static gboolean place_tips(const CordonChanges *changes, const CordonCommits *commits,
                           GString *text, GError **error)
{
    g_autoptr(CordonRepository) repository = cordon_commits_open(changes, commits, error);
    g_autoptr(CordonRefs) refs = repository != NULL ? cordon_refs_read(repository, error) : NULL;

    for (guint i = 0; refs != NULL && i < commits->tips->len; i++) {
        const CordonTip *tip = commits->tips->pdata[i];
        g_autofree char *ref =
            cordon_refs_place(refs, tip->ref, tip->object, is_ancestor, repository, NULL);

        g_string_append_printf(text, "%s\n",
                               tip->applied && tip->placed != NULL ? tip->placed : ref);
    }
    return refs != NULL;
}

gboolean cordon_task_place_tips(CordonTask *task, GError **error)
{
    g_autoptr(CordonChanges) changes = cordon_task_set(task, error);
    g_autoptr(GString) text = g_string_new(NULL);

    for (guint i = 0; changes != NULL && i < changes->repositories->len; i++) {
        const CordonCommits *commits = changes->repositories->pdata[i];

        if (commits->tips->len > 0 && !place_tips(changes, commits, text, error))
            return FALSE;
    }
    return changes != NULL && cordon_task_write(text->str, text->len, error);
}

gboolean cordon_task_is_ancestor(CordonTask *task, GError **error)
{
    g_autoptr(CordonChanges) changes = cordon_task_set(task, error);
    g_autofree char *home = cordon_task_text(task, "home");
    g_autoptr(CordonRepository) repository =
        changes != NULL
            ? cordon_refs_open_repository(cordon_lent_project, changes->project, home, NULL, error)
            : NULL;

    if (repository == NULL)
        return FALSE;

    gboolean is =
        cordon_repository_is_ancestor(repository, cordon_json_string(task->arguments, "ancestor"),
                                      cordon_json_string(task->arguments, "commit"));
    return cordon_task_write(&(char){ (char)is }, 1, error);
}
