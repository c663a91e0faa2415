/*
 * All of it happens under git's index.lock, which appears in one step with a text of cordon's own.
 * So the lock that a crash leaves can be told from one that the user's git holds, and while it is
 * there, the locks on HEAD and the branch are those of a git that died with the apply.
 */
#include "apply/head.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/refs.h"
#include "discover/project.h"
#include "git/index.h"
#include "review/journals.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define LOCK "index.lock"
#define LOCK_DRAFT "index.cordon-lock"
#define LOCK_TEXT "cordon is merging, or was interrupted; any cordon command clears this away\n"
#define LOCK_TRIES 100
#define LOCK_PAUSE_US 20000
#define DRAFT "index.cordon"

typedef struct {
    CordonRepository *repository;
    char *branch[2];
    const char *commit[2], *left, *unmerged;
    char *message;
    GHashTable *entries[2];
} Move;

static void move_clear(Move *move)
{
    g_clear_pointer(&move->repository, cordon_repository_free);
    g_free(move->message);
    for (int side = CORDON_OLD; side <= CORDON_NEW; side++) {
        g_free(move->branch[side]);
        g_clear_pointer(&move->entries[side], g_hash_table_unref);
    }
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Move, move_clear)

void cordon_head_clear(CordonHead *head)
{
    g_clear_pointer(&head->branch, g_free);
    g_clear_pointer(&head->commit, g_free);
}

/* Sets @answer to NULL where git, by its status 1, has none. */
static gboolean ask(const CordonRepository *repository, const char *const *args, char **answer,
                    GError **error)
{
    CordonGit git = repository->git;

    git.worst_status = 1;

    g_autoptr(GBytes) output = cordon_git_run(&git, args, error);
    if (output != NULL && g_bytes_get_size(output) > 0)
        *answer = g_strchomp(g_strdup(cordon_git_text(output)));
    return output != NULL;
}

static gboolean resolve(const CordonRepository *repository, const char *ref, char **commit,
                        GError **error)
{
    return ask(repository, CORDON_STRV("rev-parse", "--verify", "-q", ref), commit, error);
}

gboolean cordon_head_read(const CordonRepository *repository, CordonHead *head, GError **error)
{
    return ask(repository, CORDON_STRV("symbolic-ref", "-q", "HEAD"), &head->branch, error) &&
           resolve(repository, "HEAD", &head->commit, error);
}

static char *own_file(const CordonRepository *repository, const char *name)
{
    return g_build_filename(repository->project->git_dir, name, NULL);
}

static char *branch_lock(const CordonRepository *repository, const char *branch)
{
    return branch != NULL ? g_strdup_printf("%s/%s.lock", repository->project->common_dir, branch)
                          : own_file(repository, "HEAD.lock");
}

static gboolean fail_locked(const char *lock, GError **error)
{
    g_autofree char *shown = cordon_text_escape(lock);

    return cordon_fail_as(
        error, CORDON_ERROR_BUSY,
        "another git is at work here; wait for it, or if there is none, remove %s", shown);
}

static gboolean check_ref_locks(const CordonRepository *repository, const char *branch,
                                GError **error)
{
    g_autofree char *on_head = branch_lock(repository, NULL);
    g_autofree char *on_branch = branch_lock(repository, branch);

    return (access(on_head, F_OK) != 0 || fail_locked(on_head, error)) &&
           (access(on_branch, F_OK) != 0 || fail_locked(on_branch, error));
}

static gboolean check_locks(const CordonRepository *repository, const char *branch, GError **error)
{
    g_autofree char *lock = own_file(repository, LOCK);

    return (cordon_is_missing(lock) || fail_locked(lock, error)) &&
           check_ref_locks(repository, branch, error);
}

static gboolean starts_with(const char *file, const char *start)
{
    g_autofree char *text = NULL;

    return start != NULL && g_file_get_contents(file, &text, NULL, NULL) &&
           g_str_has_prefix(text, start);
}

/* The merge of @own (nullable) is a journal's, and does not count. */
static gboolean check_operations(const CordonRepository *repository, const char *own,
                                 GError **error)
{
    static const struct {
        const char *file, *name;
    } operations[] = {
        { "rebase-merge", "rebase" },   { "rebase-apply/applying", "am" },
        { "rebase-apply", "rebase" },   { "MERGE_HEAD", "merge" },
        { "REVERT_HEAD", "revert" },    { "CHERRY_PICK_HEAD", "cherry-pick" },
        { "sequencer", "cherry-pick" },
    };

    for (guint i = 0; i < G_N_ELEMENTS(operations); i++) {
        g_autofree char *file = own_file(repository, operations[i].file);

        if (access(file, F_OK) == 0 && !starts_with(file, own))
            return cordon_fail_as(
                error, CORDON_ERROR_BUSY,
                "`git %s` is in progress here; finish it, or run `git %s --abort`",
                operations[i].name, operations[i].name);
    }
    return TRUE;
}

gboolean cordon_head_check_idle(const CordonRepository *repository, const CordonHead *head,
                                GError **error)
{
    return check_operations(repository, NULL, error) &&
           check_locks(repository, head->branch, error);
}

json_t *cordon_head_move_to_json(const CordonHeadMove *move)
{
    g_autoptr(GPtrArray) paths = cordon_path_keys(move->entries[CORDON_NEW]);
    json_t *entries = json_array();

    for (guint i = 0; i < paths->len; i++) {
        const char *before = cordon_index_at(move->entries[CORDON_OLD], paths->pdata[i]);
        const char *after = cordon_index_at(move->entries[CORDON_NEW], paths->pdata[i]);

        if (!g_str_equal(before, after))
            json_array_append_new(entries, json_pack("[s, s, o]", before, after,
                                                     cordon_json_from_bytes(paths->pdata[i])));
    }
    return json_pack("{s:[o, o], s:[s?, s], s:s?, s:s?, s:o, s:o}", "branch",
                     cordon_json_from_bytes(move->branch[CORDON_OLD]),
                     cordon_json_from_bytes(move->branch[CORDON_NEW]), "commit",
                     move->commit[CORDON_OLD], move->commit[CORDON_NEW], "left", move->left,
                     "unmerged", move->unmerged, "message", cordon_json_from_bytes(move->message),
                     "index", entries);
}

static gboolean move_load(Move *move, const json_t *facts, GError **error)
{
    const json_t *json = json_object_get(facts, "head"), *entry;
    g_autofree char *project = cordon_journal_project(facts);
    gsize i;

    move->left = cordon_json_string(json, "left");
    move->unmerged = cordon_json_string(json, "unmerged");
    move->message = cordon_json_to_bytes(json_object_get(json, "message"));
    for (gsize side = CORDON_OLD; side <= CORDON_NEW; side++) {
        move->branch[side] =
            cordon_json_to_bytes(json_array_get(json_object_get(json, "branch"), side));
        move->commit[side] =
            json_string_value(json_array_get(json_object_get(json, "commit"), side));
        move->entries[side] = cordon_index_listing_new();
        json_array_foreach (json_object_get(json, "index"), i, entry)
            g_hash_table_insert(move->entries[side], cordon_json_to_bytes(json_array_get(entry, 2)),
                                cordon_json_to_bytes(json_array_get(entry, side)));
    }
    move->repository = cordon_refs_open_repository(cordon_project_open, project, "", NULL, error);
    if (move->repository != NULL)
        move->repository->git.work_tree = move->repository->project->root;
    return move->repository != NULL;
}

static const char *moved_ref(const Move *move)
{
    return move->branch[CORDON_NEW] != NULL ? move->branch[CORDON_NEW] : "HEAD";
}

static gboolean remove_file(const char *file, GError **error)
{
    return unlink(file) == 0 || errno == ENOENT || errno == ENOTDIR ||
           cordon_worktree_fail(error, "remove", file);
}

static gboolean remove_own(const Move *move, const char *const *names, GError **error)
{
    for (; *names != NULL; names++) {
        g_autofree char *file = own_file(move->repository, *names);

        if (!remove_file(file, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean take_lock(const char *draft, const char *file, GError **error)
{
    cordon_autofd int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

    if (fd < 0 || !cordon_write_all(fd, LOCK_TEXT, strlen(LOCK_TEXT)) || !cordon_sync_path(draft))
        return cordon_worktree_fail(error, "write", draft);
    /* An editor that has seen the files change may be running `git status` just now. */
    for (int tries = 0; tries < LOCK_TRIES; tries++) {
        if (link(draft, file) == 0)
            return TRUE;
        if (errno != EEXIST)
            return cordon_worktree_fail(error, "create", file);
        g_usleep(LOCK_PAUSE_US);
    }
    return fail_locked(file, error);
}

static gboolean lock(const Move *move, GError **error)
{
    g_autofree char *file = own_file(move->repository, LOCK);
    g_autofree char *draft = own_file(move->repository, LOCK_DRAFT);
    g_autofree char *on_branch = branch_lock(move->repository, move->branch[CORDON_NEW]);

    if (!remove_own(move, CORDON_STRV(LOCK_DRAFT, DRAFT ".lock", DRAFT), error))
        return FALSE;
    if (starts_with(file, LOCK_TEXT))
        return remove_file(on_branch, error) && remove_own(move, CORDON_STRV("HEAD.lock"), error);
    return check_ref_locks(move->repository, move->branch[CORDON_NEW], error) &&
           take_lock(draft, file, error);
}

/*
 * Returns: a listing of the entries that have yet to go @toward a side. Sets @edited to a path that
 * is at neither, if there is one.
 */
static GHashTable *list_due(const Move *move, CordonSide toward, char **edited, GError **error)
{
    g_autoptr(GHashTable) now = cordon_index_read(move->repository, error);
    g_autoptr(GPtrArray) paths = cordon_path_keys(move->entries[toward]);
    GHashTable *due = now != NULL ? cordon_index_listing_new() : NULL;

    for (guint i = 0; due != NULL && i < paths->len; i++) {
        const char *path = paths->pdata[i], *text = cordon_index_at(now, path);
        const char *target = cordon_index_at(move->entries[toward], path);

        if (g_str_equal(text, cordon_index_at(move->entries[!toward], path)))
            g_hash_table_insert(due, g_strdup(path), g_strdup(target));
        else if (*edited == NULL && !g_str_equal(text, target))
            *edited = cordon_text_escape(path);
    }
    return due;
}

/* Without fresh times in its entries, `git merge --abort` and others take the files for edited. */
static gboolean refresh(const CordonRepository *repository, GError **error)
{
    CordonGit git = repository->git;

    git.worst_status = 1;

    g_autoptr(GBytes) output = cordon_git_run(
        &git, CORDON_STRV("update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh"),
        error);
    return output != NULL;
}

/* The draft starts as a hard link, since git trusts an entry only if the index is newer than it. */
static gboolean move_index(Move *move, CordonSide toward, GError **error)
{
    g_autofree char *index = own_file(move->repository, "index");
    g_autofree char *draft = own_file(move->repository, DRAFT);
    g_autofree char *edited = NULL;
    g_autoptr(GHashTable) due = list_due(move, toward, &edited, error);

    if (due == NULL)
        return FALSE;
    if (toward == CORDON_NEW && edited != NULL)
        return cordon_fail(error, "%s was staged meanwhile; try again", edited);
    if (g_hash_table_size(due) == 0)
        return TRUE;
    if (link(index, draft) != 0 && errno != ENOENT)
        return cordon_worktree_fail(error, "create", draft);
    cordon_repository_setenv(move->repository, "GIT_INDEX_FILE", draft);
    return cordon_index_write(move->repository, due, error) && refresh(move->repository, error) &&
           (cordon_sync_path(draft) || cordon_worktree_fail(error, "write", draft)) &&
           cordon_move(draft, index, error);
}

static gboolean run(const Move *move, const char *const *args, GError **error)
{
    g_autofree char *nothing = cordon_repository_ask(move->repository, args, error);

    return nothing != NULL;
}

static gboolean move_ref(const Move *move, CordonSide toward, const char *why, GError **error)
{
    const char *from = move->commit[!toward], *to = move->commit[toward];

    if (to == NULL)
        return run(move, CORDON_STRV("update-ref", "--no-deref", "-d", moved_ref(move), from),
                   error);
    return g_strcmp0(from, to) == 0 ||
           run(move,
               CORDON_STRV("update-ref", "--no-deref", "-m", why, moved_ref(move), to,
                           from != NULL ? from : ""),
               error);
}

static const char *name_side(const Move *move, CordonSide side)
{
    return move->branch[side] != NULL ? cordon_ref_shorten(move->branch[side]) : move->left;
}

/* `git switch -` looks for these words in the reflog. */
static gboolean switch_branch(const Move *move, CordonSide toward, GError **error)
{
    const char *to = move->branch[toward];

    if (g_strcmp0(to, move->branch[!toward]) == 0)
        return TRUE;

    g_autofree char *why = g_strdup_printf("checkout: moving from %s to %s",
                                           name_side(move, !toward), name_side(move, toward));
    return run(move,
               to != NULL ? CORDON_STRV("symbolic-ref", "-m", why, "HEAD", to)
                          : CORDON_STRV("update-ref", "--no-deref", "-m", why, "HEAD", move->left),
               error);
}

static gboolean write_line(const Move *move, const char *name, const char *line, GError **error)
{
    g_autofree char *file = own_file(move->repository, name);
    g_autofree char *text = g_strconcat(line, "\n", NULL);

    return cordon_write_file(file, text, strlen(text), error);
}

static gboolean go_forward(Move *move, const CordonHead *now, GError **error)
{
    if (g_strcmp0(now->branch, move->branch[CORDON_OLD]) != 0 ||
        g_strcmp0(now->commit, move->left) != 0)
        return cordon_fail(error, "HEAD moved meanwhile; try again");
    return move_index(move, CORDON_NEW, error) &&
           move_ref(move, CORDON_NEW, "cordon apply --merge", error) &&
           switch_branch(move, CORDON_NEW, error) &&
           (move->unmerged == NULL || (write_line(move, "MERGE_HEAD", move->unmerged, error) &&
                                       write_line(move, "MERGE_MSG", move->message, error)));
}

static gboolean go_back(Move *move, const CordonHead *now, GError **error)
{
    g_autofree char *merge_head = own_file(move->repository, "MERGE_HEAD");
    g_autofree char *commit = NULL;

    if (!resolve(move->repository, moved_ref(move), &commit, error))
        return FALSE;

    gboolean untouched = g_strcmp0(commit, move->commit[CORDON_NEW]) == 0;
    gboolean is_there = untouched && g_strcmp0(now->branch, move->branch[CORDON_NEW]) == 0;
    return (!starts_with(merge_head, move->unmerged) ||
            remove_own(move, CORDON_STRV("MERGE_MSG", "MERGE_HEAD"), error)) &&
           (!is_there || switch_branch(move, CORDON_OLD, error)) &&
           (!untouched || move_ref(move, CORDON_OLD, "cordon undo", error)) &&
           move_index(move, CORDON_OLD, error);
}

/* A failure leaves the lock, for the rollback that follows to know what it may clear away. */
gboolean cordon_journal_move_head(const json_t *facts, CordonSide toward, GError **error)
{
    g_auto(Move) move = { 0 };
    g_auto(CordonHead) now = { 0 };

    return json_object_get(facts, "head") == NULL ||
           (move_load(&move, facts, error) && lock(&move, error) &&
            cordon_head_read(move.repository, &now, error) &&
            (toward == CORDON_NEW ? go_forward(&move, &now, error) : go_back(&move, &now, error)) &&
            remove_own(&move, CORDON_STRV(DRAFT, LOCK_DRAFT, LOCK), error) &&
            cordon_sync_file_system(move.repository->project->common_dir, error));
}

static gboolean check_way_back(const Move *move, GError **error)
{
    const char *branch = move->branch[CORDON_OLD];
    g_autofree char *shown = cordon_text_escape(branch != NULL ? cordon_ref_shorten(branch) : "");
    g_autofree char *commit = NULL, *in_use = NULL;

    if (branch == NULL || g_strcmp0(branch, move->branch[CORDON_NEW]) == 0)
        return TRUE;
    if (!resolve(move->repository, branch, &commit, error) ||
        !ask(move->repository, CORDON_STRV("for-each-ref", "--format=%(worktreepath)", branch),
             &in_use, error))
        return FALSE;
    return (g_strcmp0(commit, move->left) == 0 && (in_use == NULL || *in_use == '\0')) ||
           cordon_fail_as(error, CORDON_ERROR_CONFLICT,
                          "the branch %s has moved or is checked out elsewhere", shown);
}

static gboolean check_unmoved(const Move *move, GError **error)
{
    g_autofree char *shown = cordon_text_escape(cordon_ref_shorten(moved_ref(move)));
    g_auto(CordonHead) now = { 0 };
    g_autofree char *edited = NULL;

    if (!check_operations(move->repository, move->unmerged, error) ||
        !check_locks(move->repository, move->branch[CORDON_NEW], error) ||
        !cordon_head_read(move->repository, &now, error))
        return FALSE;
    if (g_strcmp0(now.branch, move->branch[CORDON_NEW]) != 0 ||
        g_strcmp0(now.commit, move->commit[CORDON_NEW]) != 0)
        return cordon_fail_as(error, CORDON_ERROR_CONFLICT,
                              "HEAD has moved since the merge, which left it on %s at %.12s", shown,
                              move->commit[CORDON_NEW]);

    g_autoptr(GHashTable) due = list_due(move, CORDON_OLD, &edited, error);
    return due != NULL && check_way_back(move, error) &&
           (edited == NULL ||
            cordon_fail_as(error, CORDON_ERROR_CONFLICT,
                           "%s was staged after the merge; unstage it first", edited));
}

gboolean cordon_journal_check_head(const json_t *facts, GError **error)
{
    g_auto(Move) move = { 0 };

    if (json_object_get(facts, "head") == NULL ||
        (move_load(&move, facts, error) && check_unmoved(&move, error)))
        return TRUE;
    g_prefix_error(error, "nothing was undone: ");
    return FALSE;
}
