#include "review/branch.h"

#include "base/error.h"
#include "base/file.h"
#include "review/worktree.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

gboolean cordon_branch_import(const CordonRepository *repository, const CordonChanges *changes,
                              GError **error)
{
    g_autofree char *pack = cordon_changes_pack_file(changes);
    cordon_autofd int fd = open(pack, O_RDONLY | O_CLOEXEC);
    CordonGit git = repository->git;

    if (fd < 0)
        return cordon_worktree_fail(error, "read", pack);
    git.fds = &fd;
    git.n_fds = 1;

    g_autoptr(GBytes) output =
        cordon_git(&git, CORDON_STRV("index-pack", "--strict", "--stdin"), NULL, error);
    return output != NULL;
}

char *cordon_branch_place(const CordonRepository *repository, CordonJournal *journal,
                          const char *name, const char *commit)
{
    g_autofree char *in_the_way = cordon_repository_branch(repository, "cordon");
    /* Git cannot have a branch beneath another. */
    g_autofree char *stem =
        in_the_way != NULL ? g_strconcat("cordon-runs", strchr(name, '/'), NULL) : g_strdup(name);

    for (guint n = 1;; n++) {
        g_autofree char *tried = n == 1 ? g_strdup(stem) : g_strdup_printf("%s.%u", stem, n);
        g_autofree char *there = cordon_repository_branch(repository, tried);

        if (g_strcmp0(there, commit) == 0)
            return g_steal_pointer(&tried);
        if (there == NULL || (cordon_repository_is_ancestor(repository, there, commit) &&
                              !cordon_repository_is_checked_out(repository, tried))) {
            cordon_journal_add_branch(journal, tried, there, commit);
            return g_steal_pointer(&tried);
        }
    }
}

/* Returns: the object id of one side of each file, "" where that side does not exist. */
static GPtrArray *hash_files(const CordonRepository *repository, const CordonChanges *changes,
                             const GPtrArray *files, CordonSide side, GError **error)
{
    g_autoptr(GString) input = g_string_new(NULL);

    for (guint i = 0; i < files->len; i++) {
        const CordonChange *change = files->pdata[i];
        g_autofree char *file = cordon_changes_side_file(changes, change, side);
        g_autofree char *escaped = g_strescape(file, NULL);

        if (change->mode[side] != 0)
            g_string_append_printf(input, "\"%s\"\n", escaped);
    }

    g_autoptr(GBytes) output =
        cordon_repository_run(repository,
                              CORDON_STRV("hash-object", "--no-filters", "--stdin-paths",
                                          side == CORDON_NEW ? "-w" : NULL),
                              input, error);
    if (output == NULL)
        return NULL;

    GPtrArray *ids = g_ptr_array_new_with_free_func(g_free);
    const char *next = g_bytes_get_size(output) > 0 ? g_bytes_get_data(output, NULL) : "";
    for (guint i = 0; i < files->len; i++) {
        gsize length = ((CordonChange *)files->pdata[i])->mode[side] != 0 ? strcspn(next, "\n") : 0;

        g_ptr_array_add(ids, g_strndup(next, length));
        next += length + (length > 0 && next[length] == '\n');
    }
    return ids;
}

static char *write_tree(const CordonRepository *repository, const CordonChanges *changes,
                        const GPtrArray *files, const char *parent_tree, GError **error)
{
    g_autoptr(GPtrArray) ids = hash_files(repository, changes, files, CORDON_NEW, error);
    g_autofree char *none = g_strnfill(strlen(parent_tree), '0');
    g_autoptr(GString) entries = g_string_new(NULL);

    if (ids == NULL)
        return NULL;
    for (guint i = 0; i < files->len; i++) {
        const CordonChange *change = files->pdata[i];
        guint32 mode = change->mode[CORDON_NEW];

        g_string_append_printf(entries, "%o %s\t%s%c", mode,
                               mode != 0 ? (char *)ids->pdata[i] : none, change->path, '\0');
    }

    g_autofree char *read = cordon_repository_ask(
        repository, CORDON_STRV("read-tree", "--no-sparse-checkout", parent_tree), error);
    g_autoptr(GBytes) updated =
        read == NULL
            ? NULL
            : cordon_repository_run(repository, CORDON_STRV("update-index", "-z", "--index-info"),
                                    entries, error);
    return updated != NULL
               ? cordon_repository_ask(repository, CORDON_STRV("write-tree", "--missing-ok"), error)
               : NULL;
}

/*
 * The guest started from the work tree, not from @start_tree. So wherever the new tree differs
 * from that, and the guest did not begin with the committed version, the user's edits are in it.
 */
static gboolean find_user_edits(const CordonRepository *repository, const CordonChanges *changes,
                                const char *start_tree, const char *tree, GPtrArray *user_edits,
                                GError **error)
{
    g_autoptr(GPtrArray) given = hash_files(repository, changes, changes->files, CORDON_OLD, error);
    g_autoptr(GBytes) raw =
        given == NULL ? NULL
                      : cordon_repository_run(
                            repository,
                            CORDON_STRV("diff-tree", "-r", "-z", "--no-renames", start_tree, tree),
                            NULL, error);
    if (raw == NULL)
        return FALSE;

    g_autoptr(GPtrArray) strings = cordon_repository_split(raw);
    for (guint i = 0; i + 1 < strings->len; i += 2) {
        g_auto(GStrv) fields = g_strsplit(strings->pdata[i], " ", -1);
        const CordonChange *change = cordon_changes_find(changes, strings->pdata[i + 1]);

        if (g_strv_length(fields) != 5)
            return cordon_fail(error, "git diff-tree printed something unexpected");

        const char *committed = strcmp(fields[0], ":000000") != 0 ? fields[2] : "";
        if (change == NULL || strcmp(given->pdata[change->number], committed) != 0)
            g_ptr_array_add(user_edits, g_strdup(strings->pdata[i + 1]));
    }
    return TRUE;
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
    g_autofree char *identity =
        cordon_repository_ask(repository, CORDON_STRV("var", "GIT_COMMITTER_IDENT"), NULL);

    if (identity == NULL) {
        cordon_repository_setenv(repository, "GIT_AUTHOR_NAME", "cordon");
        cordon_repository_setenv(repository, "GIT_COMMITTER_NAME", "cordon");
        cordon_repository_setenv(repository, "EMAIL", "cordon@localhost");
    }
    return cordon_repository_ask(repository,
                                 CORDON_STRV("commit-tree", "--no-gpg-sign", "-m", message, tree,
                                             parent != NULL ? "-p" : NULL, parent),
                                 error);
}

static const char *choose_parent(const CordonChanges *changes, const char *start)
{
    const CordonBranch *first = changes->branches->len > 0 ? changes->branches->pdata[0] : NULL;

    if (changes->leftovers != NULL)
        return changes->leftovers;
    return first != NULL && first->is_head ? first->commit : start;
}

char *cordon_branch_commit_leftovers(const CordonChanges *changes, const GPtrArray *files,
                                     GPtrArray *user_edits, GError **error)
{
    g_autoptr(CordonRepository) repository = cordon_repository_open(changes->project, NULL, error);
    g_autofree char *index = g_build_filename(changes->folder, "index", NULL);
    g_autofree char *index_lock = g_strconcat(index, ".lock", NULL);

    if (repository == NULL)
        return NULL;
    unlink(index_lock); /* left by a crash; the set itself is locked */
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
        parent_tree != NULL ? write_tree(repository, changes, files, parent_tree, error) : NULL;

    unlink(index);
    if (tree == NULL || !find_user_edits(repository, changes, start_tree, tree, user_edits, error))
        return NULL;
    if (parent != NULL && strcmp(tree, parent_tree) == 0)
        return g_strdup(parent);
    return commit_tree(repository, changes->name, tree, parent, error);
}
