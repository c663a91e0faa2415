/*
 * The change set is the guest's work tree against the user's as it went in, so applying it brings
 * the commits' files along with the uncommitted ones. Mostly that leaves only the commit and the
 * index to be worked out here. The exceptions are the rerouted paths of messages/landing.h.
 */
#include "intake/land.h"

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "git/index.h"
#include "intake/branch.h"
#include "intake/candidate.h"
#include "intake/checkout.h"
#include "intake/merge.h"
#include "intake/staged.h"
#include "messages/landing.h"

#include <string.h>
#include <sys/stat.h>

#define STATUS_USAGE 129

enum {
    IN_START = CORDON_VERSIONS,
    TREES
};

typedef struct {
    const CordonTask *task;
    const CordonChanges *changes;
    CordonRepository *repository;
    const char *head, *guest, *start;
    char *base; /* (nullable) where the two histories part */
    CordonLandingResult result;
    char *tree, *commit;
    GHashTable *stages;       /* a listing of the conflicts */
    GHashTable *trees[TREES]; /* listings */
    CordonBuffer output;
} Merge;

static void merge_clear(Merge *merge)
{
    g_free(merge->base);
    g_free(merge->tree);
    g_free(merge->commit);
    g_clear_pointer(&merge->stages, g_hash_table_unref);
    for (int i = 0; i < TREES; i++)
        g_clear_pointer(&merge->trees[i], g_hash_table_unref);
    cordon_buffer_clear(&merge->output);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Merge, merge_clear)

/* Git prints the tree, and then the stages of each conflict. */
static gboolean merge_trees(Merge *merge, const char *theirs, GError **error)
{
    CordonGit git = merge->repository->git;
    g_autoptr(GError) failure = NULL;
    int status = 0;

    git.work_tree = merge->changes->project; /* for its .gitattributes */
    git.worst_status = 1;
    git.status = &status;

    g_autoptr(GBytes) output = cordon_git_run(
        &git,
        CORDON_STRV("merge-tree", "--write-tree", "-z", "--no-messages", merge->head, theirs,
                    merge->start == NULL ? "--allow-unrelated-histories" : NULL),
        &failure);
    g_autoptr(GPtrArray) records = output != NULL ? cordon_git_split(output) : NULL;

    if (records == NULL || records->len < 1 + (guint)status)
        return cordon_fail(error, "%s; use `cordon apply %s --branch`, and then `git merge`",
                           status == STATUS_USAGE ? "a merge commit needs git 2.38 or later"
                           : failure != NULL      ? failure->message
                                                  : "the commits conflict with yours over a folder",
                           merge->changes->name);
    merge->tree = g_strdup(records->pdata[0]);
    merge->result = status == 0 ? CORDON_LANDING_MERGE_COMMIT : CORDON_LANDING_CONFLICTS;
    for (guint i = 1; i < records->len; i++)
        cordon_index_add_record(merge->stages, records->pdata[i]);
    return TRUE;
}

static gboolean settle(Merge *merge, CordonLandingResult result, const char *commit)
{
    merge->result = result;
    merge->commit = g_strdup(commit);
    merge->tree = g_strdup(commit);
    return TRUE;
}

static void find_base(Merge *merge, const char *theirs)
{
    g_free(merge->base);
    merge->base = cordon_repository_ask(merge->repository,
                                        CORDON_STRV("merge-base", merge->head, theirs), NULL);
}

static gboolean has_start(const Merge *merge, const char *commit)
{
    return merge->start == NULL || g_strcmp0(merge->base, merge->start) == 0 ||
           cordon_repository_is_ancestor(merge->repository, merge->start, commit);
}

/* Only what the user has committed since the run began belongs on the guest's other branch. */
static gboolean is_taken_as_it_is(const Merge *merge)
{
    const char *began = cordon_json_string(merge->task->arguments, "began");

    return cordon_json_bool(merge->task->arguments, "switches") && began != NULL &&
           (g_strcmp0(merge->head, began) == 0 ||
            !cordon_repository_is_ancestor(merge->repository, began, merge->guest));
}

/*
 * After an amend, a reset or a rebase, git would merge from before the commits that were replaced,
 * and bring back what the guest took out of them. Returns: the commit to merge, which then is the
 * guest's tree on top of both, so that the change merged is the change that was shown.
 */
static char *find_theirs(Merge *merge, GError **error)
{
    if (!cordon_json_bool(merge->task->arguments, "had_start") || has_start(merge, merge->guest) ||
        !has_start(merge, merge->head))
        return g_strdup(merge->guest);

    g_autofree char *tree = g_strconcat(merge->guest, "^{tree}", NULL);
    char *theirs =
        cordon_repository_ask(merge->repository,
                              CORDON_STRV("commit-tree", "--no-gpg-sign", "-m", "Rewrite", "-p",
                                          merge->guest, "-p", merge->start, tree),
                              error);
    if (theirs != NULL)
        find_base(merge, theirs);
    return theirs;
}

static gboolean make_commit(Merge *merge, GError **error)
{
    g_autofree char *message = cordon_task_text(merge->task, "message");

    if (merge->head != NULL)
        find_base(merge, merge->guest);
    if (g_strcmp0(merge->base, merge->guest) == 0)
        return settle(merge, CORDON_LANDING_UP_TO_DATE, merge->head);
    if (g_strcmp0(merge->base, merge->head) == 0 || is_taken_as_it_is(merge))
        return settle(merge, CORDON_LANDING_FAST_FORWARD, merge->guest);

    g_autofree char *theirs = find_theirs(merge, error);
    if (theirs == NULL || !merge_trees(merge, theirs, error))
        return FALSE;
    merge->commit =
        merge->result == CORDON_LANDING_CONFLICTS
            ? g_strdup(merge->head)
            : cordon_repository_ask(merge->repository,
                                    CORDON_STRV("commit-tree", "--no-gpg-sign", "-m", message, "-p",
                                                merge->head, "-p", merge->guest, merge->tree),
                                    error);
    return merge->commit != NULL;
}

/* Each tree gets an index of its own, to be listed and checked out from. */
static void use_index(const Merge *merge, int tree)
{
    g_autofree char *index = g_strdup_printf("%s/index%d", merge->task->folder, tree);

    cordon_repository_setenv(merge->repository, "GIT_INDEX_FILE", index);
}

static gboolean list_trees(Merge *merge, GError **error)
{
    const char *names[TREES] = { merge->head, merge->guest, merge->tree, merge->start };

    for (int i = 0; i < TREES; i++) {
        use_index(merge, i);

        g_autofree char *nothing =
            cordon_repository_ask(merge->repository,
                                  CORDON_STRV("-c", "core.sparsecheckout=false", "read-tree",
                                              names[i] != NULL ? names[i] : "--empty"),
                                  error);
        if (nothing == NULL ||
            (merge->trees[i] = cordon_index_read(merge->repository, error)) == NULL)
            return FALSE;
    }
    return TRUE;
}

static gboolean is_rerouted(const Merge *merge, const char *path)
{
    const char *start = cordon_index_at(merge->trees[IN_START], path);
    const char *head = cordon_index_at(merge->trees[CORDON_IN_HEAD], path);
    const char *guest = cordon_index_at(merge->trees[CORDON_IN_GUEST], path);
    const char *merged = cordon_index_at(merge->trees[CORDON_IN_MERGE], path);

    if (g_str_equal(head, start) || g_str_equal(head, guest))
        return !g_str_equal(merged, guest);
    if (g_str_equal(guest, start))
        return !g_str_equal(merged, head);
    /* Both changed it. Apply merges the lines as git did, if it starts from the same ones. */
    return g_strcmp0(merge->base, merge->start) != 0 || *head == '\0' || *guest == '\0' ||
           *merged == '\0' || g_str_equal(merged, head) || g_str_equal(merged, guest);
}

/* A merge that is left open is finished from the work tree, so all that it changes must be there.
 */
static gboolean is_in_doubt(const Merge *merge, const char *path)
{
    const CordonChange *change = cordon_changes_find(merge->changes, path);

    return merge->result == CORDON_LANDING_CONFLICTS &&
           (g_hash_table_contains(merge->stages, path) ||
            ((change == NULL || change->applied) &&
             !g_str_equal(cordon_index_at(merge->trees[CORDON_IN_HEAD], path),
                          cordon_index_at(merge->trees[CORDON_IN_MERGE], path))));
}

/* Returns: the sorted paths, which belong to the trees. */
static GPtrArray *list_rerouted(const Merge *merge)
{
    g_autoptr(GHashTable) found = g_hash_table_new(cordon_hash_string, g_str_equal);
    GHashTableIter iter;
    gpointer path;

    for (int i = 0; i < CORDON_VERSIONS; i++) {
        g_hash_table_iter_init(&iter, merge->trees[i]);
        while (g_hash_table_iter_next(&iter, &path, NULL)) {
            if (is_rerouted(merge, path) || is_in_doubt(merge, path))
                g_hash_table_add(found, path);
        }
    }
    return cordon_path_keys(found);
}

static gboolean has_file(const Merge *merge, int tree, const char *path)
{
    guint32 mode = cordon_index_mode(cordon_index_at(merge->trees[tree], path));

    return mode != 0 && mode != CORDON_MODE_SUBMODULE;
}

static gboolean check_out(const Merge *merge, int tree, const char *folder, const GPtrArray *paths,
                          GError **error)
{
    g_autoptr(GString) input = g_string_new(NULL);

    for (guint i = 0; i < paths->len; i++) {
        if (has_file(merge, tree, paths->pdata[i]))
            g_string_append_printf(input, "%s%c", (char *)paths->pdata[i], '\0');
    }
    use_index(merge, tree);

    CordonGit git = merge->repository->git;
    git.work_tree = folder;
    git.input = input;

    g_autoptr(GBytes) nothing = cordon_git_run(
        &git, CORDON_STRV("-c", "core.symlinks=true", "checkout-index", "-z", "--stdin"), error);
    return nothing != NULL;
}

static gboolean read_versions(const Merge *merge, int tree, const GPtrArray *paths,
                              const GPtrArray *files, GError **error)
{
    g_autofree char *folder = g_strdup_printf("%s/tree%d", merge->task->folder, tree);
    cordon_autofd int root =
        cordon_make_dir(folder, error) && check_out(merge, tree, folder, paths, error)
            ? cordon_worktree_open(folder, error)
            : -1;

    for (guint i = 0; root >= 0 && i < files->len; i++) {
        CordonRerouted *file = files->pdata[i];

        if (has_file(merge, tree, file->path) &&
            !cordon_worktree_read(root, file->path, &file->version[tree], error))
            return FALSE;
    }
    return root >= 0;
}

/* What is checked out here has been through none of the user's filters. */
static gboolean refuse_filtered(const Merge *merge, const GPtrArray *paths, GError **error)
{
    g_autoptr(GHashTable) filters =
        cordon_checkout_find_filters(merge->repository->project, paths, TRUE, error);
    g_autoptr(GPtrArray) filtered = filters != NULL ? cordon_path_keys(filters) : NULL;

    if (filtered == NULL || filtered->len == 0)
        return filtered != NULL;

    g_autofree char *shown = cordon_text_escape(filtered->pdata[0]);
    return cordon_fail(error,
                       "the merge would check out %s, which needs your git's filter; use `cordon "
                       "apply %s --branch`, and then `git merge`",
                       shown, merge->changes->name);
}

static gboolean has_markers(const CordonContent *content)
{

    gsize size = 0;
    const char *text = S_ISREG(content->mode) ? g_bytes_get_data(content->bytes, &size) : NULL;

    return size > 0 && g_strstr_len(text, (gssize)size, "\n>>>>>>> ") != NULL;
}

/* Sets @clean if applying the pending @change to @host would leave no markers. */
static gboolean try_change(const Merge *merge, const CordonChange *change,
                           const CordonContent *host, gboolean *clean, GError **error)
{
    g_autoptr(GBytes) old = cordon_changes_read(merge->changes, change, CORDON_OLD, error);
    g_autoptr(GBytes) new =
        old != NULL ? cordon_changes_read(merge->changes, change, CORDON_NEW, error) : NULL;
    g_autoptr(GBytes) merged = NULL;
    CordonMerge outcome = CORDON_MERGE_CLEAN;

    if (new == NULL || (S_ISREG(host->mode) &&
                        !cordon_merge_lines(old, host->bytes, new, &outcome, &merged, error)))
        return FALSE;
    *clean = outcome == CORDON_MERGE_CLEAN;
    return TRUE;
}

/*
 * Sets @missed if the set would leave the work tree without the merge of @file, which is in doubt.
 * It starts from what was last applied or synced, which need not be where the histories part.
 */
static gboolean check_missed(const Merge *merge, int root, const CordonRerouted *file,
                             gboolean *missed, GError **error)
{
    const CordonChange *change = cordon_changes_find(merge->changes, file->path);
    g_auto(CordonContent) host = { 0 };

    if (!cordon_worktree_read(root, file->path, &host, error))
        return FALSE;
    if (!g_hash_table_contains(merge->stages, file->path))
        *missed = cordon_content_equal(&host, &file->version[CORDON_IN_HEAD]);
    else if (!has_markers(&file->version[CORDON_IN_MERGE]))
        *missed = FALSE;
    else if (change == NULL || change->applied)
        *missed =
            cordon_content_equal(&host, &file->version[CORDON_IN_HEAD]) || !has_markers(&host);
    else
        return try_change(merge, change, &host, missed, error);
    return TRUE;
}

/* Takes out of @files, and of their @paths, those in doubt that the set does bring. */
static gboolean drop_brought(const Merge *merge, GPtrArray *paths, GPtrArray *files, GError **error)
{
    cordon_autofd int root = cordon_worktree_open(merge->changes->project, error);

    for (guint i = files->len; root >= 0 && i-- > 0;) {
        gboolean missed = TRUE;

        if (!is_rerouted(merge, paths->pdata[i]) &&
            !check_missed(merge, root, files->pdata[i], &missed, error))
            return FALSE;
        if (!missed) {
            g_ptr_array_remove_index(paths, i);
            g_ptr_array_remove_index(files, i);
        }
    }
    return root >= 0;
}

static gboolean put_rerouted(Merge *merge, GError **error)
{
    g_autoptr(GPtrArray) paths = list_rerouted(merge);
    g_autoptr(GPtrArray) files =
        g_ptr_array_new_with_free_func((GDestroyNotify)cordon_rerouted_free);

    if (paths->len == 0)
        return TRUE;

    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        CordonRerouted file = { g_strdup(path),
                                !g_str_equal(cordon_index_at(merge->trees[CORDON_IN_GUEST], path),
                                             cordon_index_at(merge->trees[IN_START], path)) };

        g_ptr_array_add(files, g_memdup2(&file, sizeof file));
    }
    for (int tree = 0; tree < CORDON_VERSIONS; tree++) {
        if (!read_versions(merge, tree, paths, files, error))
            return FALSE;
    }
    if (!drop_brought(merge, paths, files, error) ||
        (paths->len > 0 && !refuse_filtered(merge, paths, error)))
        return FALSE;
    for (guint i = 0; i < files->len; i++)
        cordon_landing_put_rerouted(&merge->output, files->pdata[i]);
    return TRUE;
}

static gboolean describe(Merge *merge, GError **error)
{
    cordon_landing_put_result(&merge->output, merge->result, merge->commit);
    if (merge->result == CORDON_LANDING_UP_TO_DATE)
        return TRUE;

    g_autoptr(GHashTable) index = cordon_index_read(merge->repository, error);
    if (index == NULL || !list_trees(merge, error))
        return FALSE;

    const CordonStaging staging = { .repository = merge->repository,
                                    .changes = merge->changes,
                                    .guest = merge->guest,
                                    .start = merge->start,
                                    .index = index,
                                    .head = merge->trees[CORDON_IN_HEAD],
                                    .merged = merge->trees[CORDON_IN_MERGE],
                                    .stages = merge->stages };
    return cordon_staged_carry(&staging, &merge->output, error) && put_rerouted(merge, error);
}

gboolean cordon_task_merge_commits(CordonTask *task, GError **error)
{
    g_autoptr(CordonChanges) changes = cordon_task_set(task, error);
    g_autoptr(CordonRepository) repository =
        changes != NULL ? cordon_branch_open(task, changes, "", error) : NULL;
    g_auto(Merge) merge = { task,
                            changes,
                            repository,
                            cordon_json_string(task->arguments, "head"),
                            cordon_json_string(task->arguments, "commit"),
                            cordon_json_string(task->arguments, "start"),
                            .stages = cordon_index_listing_new() };

    return repository != NULL &&
           (!cordon_json_bool(task->arguments, "import") ||
            cordon_branch_import(repository, changes, cordon_changes_own_commits(changes),
                                 error)) &&
           make_commit(&merge, error) && describe(&merge, error) &&
           cordon_branch_pack_loose(repository, task->folder, error) &&
           cordon_task_write(merge.output.data, merge.output.length, error);
}
