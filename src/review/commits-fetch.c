/*
 * The guest's .git never comes back. Its git is asked for a list of tips and a pack, and neither
 * is believed: the host's git checks the pack strictly, in a folder of the change set, and works
 * out for itself which commits are new.
 */
#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "review/commits.h"
#include "review/held.h"
#include "review/repository.h"
#include "review/worktree.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define BRANCHES_MAX 100
#define BRANCH_NAME_MAX 150
#define REFS_SIZE_MAX (16 * 1024 * 1024)
#define PACK_SIZE_MAX (G_GUINT64_CONSTANT(4) << 30)

static gboolean is_object_id(const char *text)
{
    gsize length = strspn(text, "0123456789abcdef");

    return text[length] == '\0' && (length == 40 || length == 64);
}

static char *ask_guest(const CordonCollection *collection, const char *const *args, GError **error)
{
    cordon_autofd int fd = -1;
    g_autofree char *file = NULL;
    char *text = NULL;

    fd = g_file_open_tmp("cordon-refs-XXXXXX", &file, error);
    if (fd < 0)
        return NULL;
    if (collection->git(args, NULL, fd, REFS_SIZE_MAX, collection->git_data, error))
        g_file_get_contents(file, &text, NULL, error);
    unlink(file);
    return text;
}

/* Keeps what git allows in a branch's name and a shell takes literally. */
static char *name_on_host(const char *workspace, const char *guest_name)
{
    char *name = g_strdup_printf("cordon/%s-%.*s", workspace, BRANCH_NAME_MAX, guest_name);

    g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-/", '-');
    for (char *c = name + 1; *c != '\0'; c++) {
        if ((*c == '.' || *c == '/') &&
            (c[-1] == '.' || c[-1] == '/' || c[1] == '\0' || g_str_has_prefix(c, ".lock")))
            *c = '-';
    }
    return name;
}

static void add_tip(CordonChanges *changes, const char *commit, const char *guest_name,
                    gboolean is_head)
{
    g_autofree char *name = is_head ? g_strconcat("cordon/", changes->name, NULL)
                                    : name_on_host(changes->name, guest_name);

    for (guint i = 0; i < changes->branches->len; i++) {
        const CordonBranch *other = changes->branches->pdata[i];

        if (cordon_path_is_within(name, other->name) || cordon_path_is_within(other->name, name)) {
            g_ptr_array_add(changes->warnings,
                            g_strdup_printf("a second branch that would be %s stays behind", name));
            return;
        }
    }

    CordonBranch *branch = g_new0(CordonBranch, 1);
    branch->name = g_steal_pointer(&name);
    branch->commit = g_strdup(commit);
    branch->guest_name = g_strndup(guest_name, BRANCH_NAME_MAX);
    branch->is_head = is_head;
    g_ptr_array_insert(changes->branches, is_head ? 0 : -1, branch);
}

static gboolean list_tips(CordonChanges *changes, const CordonCollection *collection,
                          GHashTable *known, GError **error)
{
    g_autofree char *text =
        ask_guest(collection,
                  CORDON_STRV("for-each-ref", "--format=%(HEAD)%(objectname) %(refname:lstrip=2)",
                              "refs/heads"),
                  error);
    if (text == NULL)
        return FALSE;

    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    gboolean on_branch = FALSE;
    for (guint i = 0; lines[i] != NULL && *lines[i] != '\0'; i++) {
        g_auto(GStrv) fields = g_strsplit(lines[i] + 1, " ", 2);
        gboolean is_head = *lines[i] == '*' && !on_branch;

        if (g_strv_length(fields) != 2 || !is_object_id(fields[0]))
            return cordon_fail(error, "the list of branches is malformed");
        if (changes->branches->len + changes->warnings->len > BRANCHES_MAX)
            return cordon_fail(error, "there are more than %d new branches", BRANCHES_MAX);
        on_branch |= is_head;
        if (!g_hash_table_contains(known, fields[0]))
            add_tip(changes, fields[0], fields[1], is_head);
    }

    /* This fails on a branch that has no commit yet. */
    g_autofree char *head =
        on_branch ? NULL
                  : ask_guest(collection, CORDON_STRV("rev-parse", "--verify", "-q", "HEAD"), NULL);
    if (head != NULL && is_object_id(g_strchomp(head)) && !g_hash_table_contains(known, head))
        add_tip(changes, head, NULL, TRUE);
    return TRUE;
}

static gboolean receive_pack(const CordonChanges *changes, const CordonCollection *collection,
                             const char *const *known, GError **error)
{
    g_autofree char *pack = cordon_changes_pack_file(changes);
    g_autofree char *folder = g_path_get_dirname(pack);
    GString *revisions = g_string_new(NULL);

    for (guint i = 0; i < changes->branches->len; i++)
        g_string_append_printf(revisions, "%s\n",
                               ((CordonBranch *)changes->branches->pdata[i])->commit);
    for (guint i = 0; known[i] != NULL; i++)
        g_string_append_printf(revisions, "^%s\n", known[i]);

    g_autoptr(GBytes) input = g_string_free_to_bytes(revisions);
    if (!cordon_make_dir(folder, error))
        return FALSE;

    cordon_autofd int fd = open(pack, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return cordon_worktree_fail(error, "create", pack);
    return collection->git(CORDON_STRV("pack-objects", "--revs", "--stdout", "--quiet"), input, fd,
                           PACK_SIZE_MAX, collection->git_data, error);
}

/* Returns: how many commits lead to @tips and are new to the host, or -1. */
static gint64 count_new(const CordonRepository *repository, const CordonChanges *changes,
                        CordonBranch *const *tips, guint n_tips, GError **error)
{
    g_autoptr(GString) input = g_string_new(NULL);

    for (guint i = 0; i < n_tips; i++)
        g_string_append_printf(input, "%s\n", tips[i]->commit);
    for (guint i = 0; i < changes->known_commits->len; i++)
        g_string_append_printf(input, "^%s\n", (char *)changes->known_commits->pdata[i]);

    g_autoptr(GBytes) count = cordon_repository_run(
        repository, CORDON_STRV("rev-list", "--count", "--ignore-missing", "--stdin"), input,
        error);
    return count != NULL ? g_ascii_strtoll(g_bytes_get_data(count, NULL), NULL, 10) : -1;
}

/* What an earlier apply put on the branch was approved then, and need not be again. */
static gboolean check_tip(const CordonRepository *repository, CordonChanges *changes,
                          CordonBranch *branch, GError **error)
{
    g_autofree char *type =
        cordon_repository_ask(repository, CORDON_STRV("cat-file", "-t", branch->commit), error);
    g_autofree char *earlier = cordon_repository_branch(repository, branch->name);

    if (type == NULL)
        return FALSE;
    if (strcmp(type, "commit") != 0)
        return cordon_fail(error, "a branch points to a %s", type);
    if (earlier != NULL)
        g_ptr_array_add(changes->known_commits, g_strdup(earlier));
    branch->since =
        earlier != NULL && cordon_repository_is_ancestor(repository, earlier, branch->commit)
            ? g_steal_pointer(&earlier)
            : g_strdup(changes->start_commit);
    return TRUE;
}

static gboolean check_pack(CordonChanges *changes, GError **error)
{
    g_autoptr(CordonRepository) repository =
        cordon_repository_open(changes->project, changes->folder, error);
    g_autofree char *pack = cordon_changes_pack_file(changes);
    g_autofree char *id =
        repository == NULL
            ? NULL
            : cordon_repository_ask(repository, CORDON_STRV("index-pack", "--strict", pack), error);
    CordonBranch **tips = (CordonBranch **)changes->branches->pdata;

    if (id == NULL)
        return FALSE;
    for (guint i = 0; i < changes->branches->len; i++) {
        if (!check_tip(repository, changes, tips[i], error))
            return FALSE;
    }

    gint64 count = count_new(repository, changes, tips, changes->branches->len, error);
    changes->n_commits = (guint)MAX(count, 0);
    for (guint i = changes->branches->len; count >= 0 && i-- > 0;) {
        count = count_new(repository, changes, &tips[i], 1, error);
        if (count == 0)
            g_ptr_array_remove_index(changes->branches, i);
    }
    return count >= 0;
}

static gboolean fetch(CordonChanges *changes, const CordonCollection *collection, GError **error)
{
    g_autoptr(GHashTable) known = g_hash_table_new(cordon_hash_string, g_str_equal);
    GHashTableIter iter;
    gpointer id;

    g_hash_table_iter_init(&iter, cordon_base_refs(collection->base));
    while (g_hash_table_iter_next(&iter, NULL, &id))
        g_hash_table_add(known, id);
    if (changes->start_commit != NULL)
        g_hash_table_add(known, changes->start_commit);
    if (!list_tips(changes, collection, known, changes->has_history ? error : NULL))
        return !changes->has_history;
    if (changes->branches->len == 0)
        return TRUE;
    if (!changes->has_history)
        return cordon_fail(error, "it was not given the project's history");

    g_autofree const char **ids = (const char **)g_hash_table_get_keys_as_array(known, NULL);
    for (guint i = 0; ids[i] != NULL; i++)
        g_ptr_array_add(changes->known_commits, g_strdup(ids[i]));

    /* The first try fails if the guest pruned something that it was given. */
    if (!receive_pack(changes, collection, ids, NULL) &&
        !receive_pack(changes, collection, CORDON_STRV(changes->start_commit), error))
        return FALSE;
    if (!check_pack(changes, error))
        return FALSE;

    /* Commits that cannot be judged must not take the files down with them. */
    g_autoptr(GPtrArray) candidates =
        g_ptr_array_new_with_free_func((GDestroyNotify)cordon_candidate_free);
    return cordon_commits_add_candidates(changes, candidates, error);
}

void cordon_commits_fetch(CordonChanges *changes, const CordonCollection *collection)
{
    g_autoptr(GError) error = NULL;

    if (!fetch(changes, collection, &error))
        g_ptr_array_add(changes->warnings,
                        g_strdup_printf("the guest's commits stay behind: %s", error->message));
    if (error != NULL || !changes->has_history || changes->branches->len == 0) {
        g_autofree char *objects = g_build_filename(changes->folder, "objects", NULL);

        cordon_remove_tree(objects, NULL);
        g_ptr_array_set_size(changes->branches, 0);
        g_ptr_array_set_size(changes->known_commits, 0);
        changes->n_commits = 0;
    }
}
