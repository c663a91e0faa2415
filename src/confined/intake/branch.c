#include "intake/branch.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "changes/refs.h"
#include "changes/worktree.h"
#include "intake/checkout.h"
#include "intake/lent.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static gboolean import_pack(const CordonRepository *repository, const char *pack, GError **error)
{
    cordon_autofd int fd = open(pack, O_RDONLY | O_CLOEXEC);
    CordonGit git = repository->git;

    if (fd < 0)
        return cordon_worktree_fail(error, "read", pack);
    git.fds = &fd;
    git.n_fds = 1;

    g_autoptr(GBytes) output =
        cordon_git_run(&git, CORDON_STRV("index-pack", "--strict", "--stdin"), error);
    return output != NULL;
}

/* Git would make up what is not set from the system's files, which are closed to it here. */
static void take_identity(CordonRepository *repository, const CordonTask *task)
{
    const char *name;
    json_t *given;

    json_object_foreach (json_object_get(task->arguments, "identity"), name, given) {
        g_autofree char *value = cordon_json_to_bytes(given);

        cordon_repository_setenv(repository, name, value);
    }
}

CordonRepository *cordon_branch_open(const CordonTask *task, const CordonChanges *changes,
                                     const char *home, GError **error)
{
    g_autofree char *packs = g_build_filename(task->folder, "objects/pack", NULL);
    CordonRepository *repository =
        cordon_make_dir(packs, error)
            ? cordon_refs_open_repository(cordon_lent_project, changes->project, home, task->folder,
                                          error)
            : NULL;

    if (repository != NULL)
        take_identity(repository, task);
    return repository;
}

gboolean cordon_branch_import(const CordonRepository *repository, const CordonChanges *changes,
                              const CordonCommits *commits, GError **error)
{
    g_auto(GStrv) packs = cordon_changes_packs(changes, commits, error);

    for (char **pack = packs; pack != NULL && *pack != NULL; pack++) {
        if (!import_pack(repository, *pack, error))
            return FALSE;
    }
    return packs != NULL;
}

gboolean cordon_task_import(CordonTask *task, GError **error)
{
    g_autoptr(CordonChanges) changes = cordon_task_set(task, error);

    if (changes == NULL)
        return FALSE;

    const CordonCommits *commits =
        changes->repositories->pdata[cordon_json_int(task->arguments, "number")];
    g_autoptr(CordonRepository) repository =
        cordon_branch_open(task, changes, cordon_commits_home(commits), error);

    return repository != NULL && cordon_branch_import(repository, changes, commits, error);
}

/* Returns: the folder @path beneath @tree, made with its parents through no link; or -1. */
static int make_folders(int tree, const char *path)
{
    int folder = cordon_worktree_folder(tree, path);

    if (folder >= 0 || errno != ENOENT)
        return folder;

    g_autofree char *parent = cordon_change_path_parent(path);
    cordon_autofd int above = make_folders(tree, parent);
    return above >= 0 && mkdirat(above, cordon_change_path_name(path), 0700) == 0
               ? cordon_worktree_folder(tree, path)
               : -1;
}

static gboolean lay_out(int tree, const char *path, guint32 mode, GBytes *bytes)
{
    g_autofree char *parent = cordon_change_path_parent(path);
    cordon_autofd int folder = make_folders(tree, parent);

    if (folder < 0)
        return FALSE;
    if (S_ISLNK(mode)) {
        g_autofree char *target = g_strndup(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));

        return symlinkat(target, folder, cordon_change_path_name(path)) == 0;
    }

    cordon_autofd int fd =
        cordon_open_beneath(tree, path, O_WRONLY | O_CREAT | O_EXCL, mode & 0700);
    return fd >= 0 && cordon_write_all(fd, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

/* Returns: the paths, having put one side of each in @folder. */
static GString *lay_out_all(const CordonChanges *changes, const GPtrArray *files, CordonSide side,
                            const char *folder, GError **error)
{
    cordon_autofd int tree = cordon_remove_tree(folder, error) && cordon_make_dir(folder, error)
                                 ? cordon_worktree_open(folder, error)
                                 : -1;
    g_autoptr(GString) paths = g_string_new(NULL);

    for (guint i = 0; tree >= 0 && i < files->len; i++) {
        const CordonChange *change = files->pdata[i];
        guint32 mode = change->mode[side];
        g_autoptr(GBytes) bytes = cordon_changes_read(changes, change, side, error);

        if (bytes == NULL ||
            (mode != 0 && !S_ISDIR(mode) && !lay_out(tree, change->path, mode, bytes) &&
             !cordon_worktree_fail(error, "write a copy of", change->path)))
            return NULL;
        if (!S_ISDIR(mode))
            g_string_append_len(paths, change->path, (gssize)strlen(change->path) + 1);
    }
    return tree >= 0 ? g_steal_pointer(&paths) : NULL;
}

/*
 * Makes the index @tree with one side of @files. They are added from a work tree of their own, so
 * that git turns their line endings as it would in the user's.
 */
static gboolean fill_index(CordonRepository *repository, const CordonChanges *changes,
                           const char *scratch, const char *tree, const GPtrArray *files,
                           CordonSide side, GError **error)
{
    g_autofree char *folder = g_build_filename(scratch, "tree", NULL);
    g_autoptr(GString) paths = lay_out_all(changes, files, side, folder, error);
    g_autofree char *read =
        paths != NULL
            ? cordon_repository_ask(repository,
                                    CORDON_STRV("read-tree", "--no-sparse-checkout", tree), error)
            : NULL;
    g_autoptr(GBytes) updated = NULL;

    repository->git.work_tree = folder;
    if (read != NULL)
        updated = cordon_repository_run(
            repository,
            CORDON_STRV("-c", "core.filemode=true", "-c", "core.symlinks=true", "-c",
                        "core.sparsecheckout=false", "update-index", "--add", "--remove",
                        "--replace", side == CORDON_OLD ? "--info-only" : "--add", "-z", "--stdin"),
            paths, error);
    repository->git.work_tree = NULL;
    return cordon_remove_tree(folder, updated != NULL ? error : NULL) && updated != NULL;
}

static char *write_tree(CordonRepository *repository, const CordonChanges *changes,
                        const char *scratch, const GPtrArray *files, const char *parent_tree,
                        GError **error)
{
    return fill_index(repository, changes, scratch, parent_tree, files, CORDON_NEW, error)
               ? cordon_repository_ask(repository, CORDON_STRV("write-tree", "--missing-ok"), error)
               : NULL;
}

static GHashTable *ask_paths(const CordonRepository *repository, const char *const *args,
                             GError **error)
{
    g_autoptr(GBytes) output = cordon_repository_run(repository, args, NULL, error);
    g_autoptr(GPtrArray) paths = output != NULL ? cordon_git_split(output) : NULL;
    GHashTable *set = paths != NULL ? cordon_change_path_table(NULL) : NULL;

    for (guint i = 0; paths != NULL && i < paths->len; i++)
        g_hash_table_add(set, g_strdup(paths->pdata[i]));
    return set;
}

/*
 * The guest started from the work tree, not from @start_tree. So wherever the new tree differs
 * from that, and the guest did not begin with the committed version, the user's edits are in it.
 */
static gboolean find_user_edits(CordonRepository *repository, const CordonChanges *changes,
                                const char *scratch, const char *start_tree, const char *tree,
                                GPtrArray *user_edits, GError **error)
{
    g_autoptr(GHashTable) edited =
        fill_index(repository, changes, scratch, start_tree, changes->files, CORDON_OLD, error)
            ? ask_paths(repository,
                        CORDON_STRV("diff-index", "--cached", "--name-only", "-z", "--no-renames",
                                    start_tree),
                        error)
            : NULL;
    g_autoptr(GHashTable) differing =
        edited != NULL
            ? ask_paths(repository,
                        CORDON_STRV("diff-tree", "-r", "--name-only", "-z", "--no-renames",
                                    "--ignore-submodules=all", start_tree, tree),
                        error)
            : NULL;
    g_autoptr(GPtrArray) paths = differing != NULL ? cordon_path_keys(differing) : NULL;

    for (guint i = 0; paths != NULL && i < paths->len; i++) {
        if (cordon_changes_find(changes, paths->pdata[i]) == NULL ||
            g_hash_table_contains(edited, paths->pdata[i]))
            g_ptr_array_add(user_edits, g_strdup(paths->pdata[i]));
    }
    return paths != NULL;
}

/* Returns: the tree of @commit, or the empty tree for NULL. */
static char *tree_of(const CordonRepository *repository, const char *commit, GError **error)
{
    g_autofree char *name = g_strconcat(commit != NULL ? commit : "", "^{tree}", NULL);

    return cordon_repository_ask(
        repository,
        commit != NULL ? CORDON_STRV("rev-parse", "--verify", name) : CORDON_STRV("mktree"), error);
}

static char *commit_tree(CordonRepository *repository, const char *name, const char *tree,
                         const char *parent, GError **error)
{
    g_autofree char *message = g_strdup_printf("Changes from %s", name);

    return cordon_repository_ask(repository,
                                 CORDON_STRV("commit-tree", "--no-gpg-sign", "-m", message, tree,
                                             parent != NULL ? "-p" : NULL, parent),
                                 error);
}

static const char *choose_parent(const CordonChanges *changes, const char *start)
{
    const GPtrArray *tips = cordon_changes_own_commits(changes)->tips;
    const CordonTip *first = tips->len > 0 ? tips->pdata[0] : NULL;

    if (changes->leftovers != NULL)
        return changes->leftovers;
    return first != NULL && first->is_head ? first->commit : start;
}

static char *commit_files(CordonRepository *repository, const CordonChanges *changes,
                          const char *scratch, const GPtrArray *files, GPtrArray *user_edits,
                          GError **error)
{
    g_autofree char *index = g_build_filename(scratch, "index", NULL);

    cordon_repository_setenv(repository, "GIT_INDEX_FILE", index);

    g_autofree char *start =
        changes->has_history
            ? g_strdup(changes->start_commit)
            : cordon_repository_ask(repository, CORDON_STRV("rev-parse", "--verify", "-q", "HEAD"),
                                    NULL);
    const char *parent = choose_parent(changes, start);
    g_autofree char *start_tree = tree_of(repository, start, error);
    g_autofree char *parent_tree = start_tree != NULL ? tree_of(repository, parent, error) : NULL;
    g_autofree char *tree =
        parent_tree != NULL ? write_tree(repository, changes, scratch, files, parent_tree, error)
                            : NULL;

    gboolean ok = tree != NULL && find_user_edits(repository, changes, scratch, start_tree, tree,
                                                  user_edits, error);

    if (!ok)
        return NULL;
    if (parent != NULL && strcmp(tree, parent_tree) == 0)
        return g_strdup(parent);
    return commit_tree(repository, changes->name, tree, parent, error);
}

/* Git wrote each new object to a file of its own, objects/XX/REST. */
gboolean cordon_branch_pack_loose(const CordonRepository *repository, const char *scratch,
                                  GError **error)
{
    g_autofree char *stem = g_build_filename(scratch, "objects/pack/pack", NULL);
    g_autoptr(GString) ids = g_string_new(NULL);

    for (guint first = 0; first < 256; first++) {
        g_autofree char *folder = g_strdup_printf("%s/objects/%02x", scratch, first);
        g_auto(GStrv) names = cordon_list_folder(folder, error);

        if (names == NULL)
            return FALSE;
        for (char **name = names; *name != NULL; name++)
            g_string_append_printf(ids, "%02x%s\n", first, *name);
    }
    if (ids->len == 0)
        return TRUE;

    g_autoptr(GBytes) name =
        cordon_repository_run(repository, CORDON_STRV("pack-objects", "-q", stem), ids, error);
    return name != NULL;
}

gboolean cordon_task_commit_leftovers(CordonTask *task, GError **error)
{
    g_autoptr(CordonChanges) changes = cordon_task_set(task, error);
    g_autoptr(CordonRepository) repository =
        changes != NULL ? cordon_branch_open(task, changes, "", error) : NULL;
    g_auto(GStrv) paths = cordon_json_to_strv(json_object_get(task->arguments, "files"));
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_autoptr(GPtrArray) user_edits = g_ptr_array_new_with_free_func(g_free);

    if (repository == NULL)
        return FALSE;
    for (char **path = paths; *path != NULL; path++)
        g_ptr_array_add(files, cordon_changes_find(changes, *path));

    g_autofree char *commit =
        commit_files(repository, changes, task->folder, files, user_edits, error);
    if (commit == NULL || !cordon_branch_pack_loose(repository, task->folder, error))
        return FALSE;
    for (guint i = 0; i < user_edits->len; i++) {
        if (!cordon_task_write(user_edits->pdata[i], strlen(user_edits->pdata[i]) + 1, error))
            return FALSE;
    }
    json_object_set_new(task->result, "commit", json_string(commit));
    return TRUE;
}

gboolean cordon_task_find_filtered(CordonTask *task, GError **error)
{
    g_autoptr(CordonChanges) changes = cordon_task_set(task, error);
    g_autoptr(GHashTable) filtered =
        changes != NULL ? cordon_checkout_find_filtered(changes, error) : NULL;
    g_autoptr(GString) answers = g_string_new(NULL);

    for (guint i = 0; filtered != NULL && i < changes->files->len; i++)
        g_string_append_c(answers, (char)g_hash_table_contains(
                                       filtered, ((CordonChange *)changes->files->pdata[i])->path));
    return filtered != NULL && cordon_task_write(answers->str, answers->len, error);
}
