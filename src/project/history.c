/*
 * Nothing of the host's .git is copied wholesale. The guest's repository is put together from the
 * branches, tags and remote-tracking branches, the index, and the objects that those need
 * (history-objects.c), with a config of our own (history-config.c).
 */
#include "project/history.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/paths.h"
#include "base/text.h"
#include "project/host-git.h"

static gboolean is_object_id(const char *text)
{
    gsize length = strspn(text, "0123456789abcdef");

    return text[length] == '\0' && (length == 40 || length == 64);
}

/* Sets @line to git's one line of output, or to NULL if there was none. */
static gboolean ask_line(const CordonProject *project, const char *const *args, char **line,
                         GError **error)
{
    g_autoptr(GString) output = cordon_host_git_ask(project, args, NULL, error);

    g_free(*line);
    *line = output && output->len > 0 ? g_strndup(output->str, strcspn(output->str, "\n")) : NULL;
    return output != NULL;
}

static gboolean read_refs(CordonHistory *history, GError **error)
{
    const CordonProject *source = history->source;
    g_autoptr(GString) list = cordon_host_git_ask(
        source,
        CORDON_STRV("for-each-ref", "--format=%(HEAD)%(objectname) %(refname) %(symref)",
                    "refs/heads", "refs/tags", "refs/remotes"),
        NULL, error);
    gsize offset = 0;
    char *line;

    if (list == NULL)
        return FALSE;
    while ((line = cordon_host_git_field(list, &offset, '\n')) != NULL) {
        g_auto(GStrv) fields = g_strsplit(line + (line[0] != '\0'), " ", 3);

        if (g_strv_length(fields) != 3)
            continue;
        if (fields[2][0] != '\0')
            g_hash_table_insert(history->files, g_strdup(fields[1]),
                                g_strconcat("ref: ", fields[2], "\n", NULL));
        else
            g_hash_table_insert(history->refs, g_strdup(fields[1]), g_strdup(fields[0]));
        if (line[0] == '*' && history->head == NULL) {
            history->head = g_strdup(fields[0]);
            history->branch = g_strdup(fields[1]);
        }
    }
    /* Otherwise HEAD is detached, or on a branch with no commits. */
    return history->head != NULL ||
           (ask_line(source, CORDON_STRV("symbolic-ref", "-q", "HEAD"), &history->branch, error) &&
            ask_line(source, CORDON_STRV("rev-parse", "-q", "--verify", "HEAD"), &history->head,
                     error));
}

static void copy_state(CordonHistory *history, const char *folder, const char *name)
{
    g_autofree char *text = cordon_host_git_read(folder, name);

    if (text != NULL && text[0] != '\0')
        g_hash_table_insert(history->files, g_strdup(name), g_strconcat(text, "\n", NULL));
}

/* A shallow clone can be deepened, and a partial one gains a pack whenever it fetches. */
static char *measure_extent(const CordonHistory *history)
{
    g_autoptr(GString) text = g_string_new(g_hash_table_lookup(history->files, "shallow"));
    g_autofree char *packs = g_build_filename(history->source->common_dir, "objects/pack", NULL);
    g_autoptr(GDir) dir = history->partial ? g_dir_open(packs, 0, NULL) : NULL;
    const char *name;

    while (dir != NULL && (name = g_dir_read_name(dir)) != NULL)
        g_string_append(text, name);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);
}

CordonHistory *cordon_history_new(const CordonProject *source, const char *scratch, GError **error)
{
    g_autoptr(CordonHistory) history = g_new0(CordonHistory, 1);

    history->source = source;
    history->refs = g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, g_free);
    history->files = g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, g_free);
    history->tips = g_ptr_array_new_with_free_func(g_free);
    history->staged = g_string_new(NULL);
    history->config = g_string_new(NULL);
    if (!cordon_history_read_config(history, error) || !read_refs(history, error))
        return NULL;
    copy_state(history, source->common_dir, "shallow");
    copy_state(history, source->git_dir, "info/sparse-checkout");
    copy_state(history, source->git_dir, "MERGE_HEAD");
    copy_state(history, source->git_dir, "MERGE_MSG");
    history->extent = measure_extent(history);
    history->shadow = cordon_host_git_shadow(scratch, source->root, source, history->sha256, error);
    return history->shadow ? g_steal_pointer(&history) : NULL;
}

void cordon_history_free(CordonHistory *history)
{
    g_clear_pointer(&history->shadow, cordon_project_free);
    g_free(history->folder);
    g_free(history->index);
    g_free(history->head);
    g_free(history->branch);
    g_hash_table_unref(history->refs);
    g_hash_table_unref(history->files);
    g_ptr_array_unref(history->tips);
    g_string_free(history->staged, TRUE);
    g_free(history->extent);
    g_string_free(history->config, TRUE);
    g_free(history);
}

static gboolean move_head(CordonHistory *history, const char *ref, GError **error)
{
    g_autofree char *commit = g_strconcat(ref, "^{commit}", NULL);
    g_autofree char *shown = cordon_text_escape(ref);

    if (ref[0] == '-' ||
        !ask_line(history->source, CORDON_STRV("rev-parse", "-q", "--verify", commit),
                  &history->head, NULL) ||
        history->head == NULL || !is_object_id(history->head))
        return cordon_fail(error, "--from %s: no such commit; name a branch, a tag or a commit",
                           shown);
    if (!ask_line(history->source,
                  CORDON_STRV("rev-parse", "-q", "--verify", "--symbolic-full-name", ref),
                  &history->branch, error))
        return FALSE;
    if (history->branch != NULL && !g_str_has_prefix(history->branch, "refs/heads/"))
        g_clear_pointer(&history->branch, g_free);
    g_hash_table_remove(history->files, "MERGE_HEAD");
    g_hash_table_remove(history->files, "MERGE_MSG");
    g_hash_table_remove(history->files, "info/sparse-checkout");
    g_string_append(history->config, "[core]\n\tsparsecheckout = false\n");
    return TRUE;
}

/* The folder is kept between runs, so its files keep their stamps and their pack is reused. */
CordonProject *cordon_history_check_out(CordonHistory *history, const char *ref, const char *folder,
                                        GError **error)
{
    g_autofree char *git_dir = g_build_filename(folder, "git", NULL);
    g_autofree char *root = g_build_filename(folder, "tree", NULL);
    g_autofree char *lock = g_build_filename(git_dir, "index.lock", NULL);

    if (!move_head(history, ref, error))
        return NULL;
    /* A checkout that was killed leaves files that its index does not know. */
    if (g_file_test(lock, G_FILE_TEST_EXISTS) && !cordon_remove_tree(folder, error))
        return NULL;
    if (g_mkdir_with_parents(root, 0755) < 0) {
        cordon_fail_errno(error, "cannot make %s", root);
        return NULL;
    }
    g_autoptr(CordonProject) tree =
        cordon_host_git_shadow(git_dir, root, history->source, history->sha256, error);

    if (tree == NULL || !cordon_host_git_run(tree,
                                             CORDON_STRV("read-tree", "--reset", "-u",
                                                         "--no-recurse-submodules", history->head),
                                             NULL, -1, error)) {
        cordon_remove_tree(folder, NULL);
        return NULL;
    }
    return g_steal_pointer(&tree);
}

static void gather_tips(CordonHistory *history)
{
    const char *merging = g_hash_table_lookup(history->files, "MERGE_HEAD");
    g_auto(GStrv) merged = g_strsplit(merging ? merging : "", "\n", -1);
    g_autoptr(GList) ids = g_hash_table_get_values(history->refs);
    g_autoptr(GHashTable) seen = g_hash_table_new(cordon_hash_string, g_str_equal);

    for (gsize i = 0; merged[i] != NULL; i++)
        ids = g_list_prepend(ids, merged[i]);
    ids = g_list_prepend(ids, history->head);
    g_ptr_array_set_size(history->tips, 0);
    for (const GList *id = ids; id != NULL; id = id->next) {
        if (id->data != NULL && is_object_id(id->data) && g_hash_table_add(seen, id->data))
            g_ptr_array_add(history->tips, g_strdup(id->data));
    }
    g_ptr_array_sort(history->tips, cordon_path_compare);
}

/* Records are ":MODE MODE ID ID STATUS", then the path. */
static gboolean find_staged(CordonHistory *history, GError **error)
{
    g_autofree char *empty_tree = g_compute_checksum_for_data(
        history->sha256 ? G_CHECKSUM_SHA256 : G_CHECKSUM_SHA1, (const guchar *)"tree 0", 7);
    g_autoptr(GString) list = cordon_host_git_ask(
        history->checkout->project,
        CORDON_STRV("diff-index", "--cached", "--raw", "-z", "--no-renames", "--no-abbrev",
                    "--ignore-submodules", history->head ? history->head : empty_tree, "--"),
        NULL, error);
    gsize offset = 0;
    char *record;

    if (list == NULL)
        return FALSE;
    g_string_assign(history->staged, history->checkout->unmerged->str);
    while ((record = cordon_host_git_field(list, &offset, '\0')) != NULL &&
           cordon_host_git_field(list, &offset, '\0') != NULL) {
        g_auto(GStrv) fields = g_strsplit(record, " ", -1);

        if (g_strv_length(fields) == 5 && !g_str_equal(fields[1], "000000"))
            g_string_append_printf(history->staged, "%s\n", fields[3]);
    }
    return TRUE;
}

/* What came by --include must not find its way into a commit. */
static void exclude_included(CordonHistory *history, const CordonInventory *inventory)
{
    g_autoptr(GPtrArray) paths = cordon_inventory_one_way(inventory);
    const char *top = history->checkout->path;
    GString *text = g_string_new(NULL);

    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];

        if (!cordon_path_is_within(path, top) || strchr(path, '\n') != NULL)
            continue;
        if (top[0] == '\0')
            g_string_append_c(text, '/');
        for (path += strlen(top); *path != '\0'; path++)
            g_string_append_printf(text, "%s%c", strchr("\\*?[ ", *path) ? "\\" : "", *path);
        g_string_append_c(text, '\n');
    }
    g_hash_table_insert(history->files, g_strdup("info/exclude"), g_string_free(text, FALSE));
}

static gboolean add_lfs_filter(CordonHistory *history, GError **error)
{
    g_autofree char *store = g_build_filename(history->source->common_dir, "lfs", NULL);
    g_autofree char *file = cordon_data_path("lfs-clean.sh");
    char *script;

    if (!g_file_test(store, G_FILE_TEST_IS_DIR))
        return TRUE;
    if (!g_file_get_contents(file, &script, NULL, error))
        return FALSE;
    g_hash_table_insert(history->files, g_strdup("lfs-clean.sh"), script);
    g_string_append(history->config, "[filter \"lfs\"]\n\tclean = sh .git/lfs-clean.sh %f\n");
    return TRUE;
}

/* Returns: whether the index is split, in which case the shadow now has the shared part too. */
static gboolean link_shared_index(const CordonHistory *history)
{
    const char *git_dir = history->checkout->project->git_dir, *name;
    g_autoptr(GDir) dir = g_dir_open(git_dir, 0, NULL);
    gboolean found = FALSE;

    while (dir != NULL && (name = g_dir_read_name(dir)) != NULL) {
        if (!g_str_has_prefix(name, "sharedindex."))
            continue;
        g_autofree char *target = g_build_filename(git_dir, name, NULL);
        g_autofree char *link = g_build_filename(history->shadow->git_dir, name, NULL);

        found |= symlink(target, link) == 0 || errno == EEXIST;
    }
    return found;
}

/* Git compares the index's own time with its entries', so a copy has to keep it. */
static gboolean move_index_to_shadow(CordonHistory *history, GError **error)
{
    g_autofree char *copy = g_build_filename(history->shadow->git_dir, "index", NULL);
    g_autofree char *bytes = NULL;
    struct stat status;
    gsize size;

    if (g_str_equal(history->index, copy))
        return TRUE;
    if (stat(history->index, &status) == 0) {
        if (!g_file_get_contents(history->index, &bytes, &size, error) ||
            !g_file_set_contents_full(copy, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600,
                                      error))
            return FALSE;
        if (utimensat(AT_FDCWD, copy, (struct timespec[]){ status.st_atim, status.st_mtim }, 0) < 0)
            return cordon_fail_errno(error, "cannot set the time of %s", copy);
    }
    g_free(history->index);
    history->index = g_steal_pointer(&copy);
    return TRUE;
}

/* The untracked cache lists the names of files that stay out, and a split index is half of one. */
static gboolean simplify_index(CordonHistory *history, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(history->index, FALSE, NULL);
    gsize size = file ? g_mapped_file_get_length(file) : 0;
    const char *bytes = size > 0 ? g_mapped_file_get_contents(file) : "";

    if (!link_shared_index(history) && memmem(bytes, size, "UNTR", 4) == NULL)
        return TRUE;
    return move_index_to_shadow(history, error) &&
           cordon_host_git_run(history->shadow,
                               CORDON_STRV("update-index", "--no-untracked-cache",
                                           "--no-split-index", "--force-write-index"),
                               NULL, -1, error);
}

gboolean cordon_history_attach(CordonHistory *history, const CordonInventory *inventory,
                               const CordonCheckout *checkout, GError **error)
{
    history->checkout = checkout;
    history->folder = g_build_filename(inventory->prefix, checkout->path, ".git", NULL);
    history->index = g_build_filename(checkout->project->git_dir, "index", NULL);
    g_free(history->shadow->root);
    history->shadow->root = g_strdup(checkout->project->root);
    gather_tips(history);
    exclude_included(history, inventory);
    return find_staged(history, error) && add_lfs_filter(history, error) &&
           simplify_index(history, error);
}

/* Returns: the paths that the index should hold. @others gets those it holds and should not. */
static GString *sort_out_index(const CordonHistory *history, const CordonInventory *inventory,
                               GString *others)
{
    g_autoptr(GHashTable) kept = g_hash_table_new(cordon_hash_string, g_str_equal);
    GString *paths = g_string_new(NULL);
    GHashTableIter iter;
    gpointer path, type;

    for (guint i = 0; i < inventory->entries->len; i++) {
        const CordonEntry *entry = inventory->entries->pdata[i];

        if (entry->tracked && !S_ISDIR(entry->stamp.mode)) {
            g_hash_table_add(kept, (char *)entry->path);
            g_string_append_len(paths, entry->path, (gssize)strlen(entry->path) + 1);
        }
    }
    g_hash_table_iter_init(&iter, history->checkout->tracked);
    while (g_hash_table_iter_next(&iter, &path, &type)) {
        if (GPOINTER_TO_INT(type) == S_IFREG &&
            (!g_hash_table_contains(kept, path) ||
             g_hash_table_contains(history->checkout->unwatched, path)))
            g_string_append_len(others, path, (gssize)strlen(path) + 1);
    }
    return paths;
}

/* The date and author are fixed, so the same files make the same commit and its pack is reused. */
static gboolean commit_index(CordonHistory *history, GError **error)
{
    g_autofree char *tree = NULL;
    g_autoptr(GString) commit = g_string_new(NULL);

    if (!ask_line(history->shadow, CORDON_STRV("write-tree"), &tree, error))
        return FALSE;
    g_string_printf(commit,
                    "tree %s\nauthor cordon <cordon@localhost> 946684800 +0000\n"
                    "committer cordon <cordon@localhost> 946684800 +0000\n\n"
                    "The project, without its history\n",
                    tree ? tree : "");
    g_autoptr(GString) id = cordon_host_git_ask(
        history->shadow, CORDON_STRV("hash-object", "-w", "-t", "commit", "--stdin"), commit,
        error);

    if (id == NULL)
        return FALSE;
    g_free(history->head);
    history->head = g_strdup(g_strchomp(id->str));
    return TRUE;
}

static gboolean names_history(gpointer name, G_GNUC_UNUSED gpointer text,
                              G_GNUC_UNUSED gpointer data)
{
    return g_str_has_prefix(name, "refs/") || g_str_has_prefix(name, "MERGE_") ||
           g_str_equal(name, "shallow");
}

gboolean cordon_history_forget(CordonHistory *history, const CordonInventory *inventory,
                               GError **error)
{
    g_autoptr(GString) others = g_string_new(NULL);
    g_autoptr(GString) paths = sort_out_index(history, inventory, others);
    const CordonProject *shadow = history->shadow;

    if (!move_index_to_shadow(history, error) ||
        !cordon_host_git_run(shadow, CORDON_STRV("update-index", "--force-remove", "-z", "--stdin"),
                             others, -1, error) ||
        !cordon_host_git_run(
            shadow, CORDON_STRV("update-index", "--add", "--remove", "--replace", "-z", "--stdin"),
            paths, -1, error) ||
        !cordon_host_git_run(shadow, CORDON_STRV("update-index", "--clear-resolve-undo"), NULL, -1,
                             error) ||
        !commit_index(history, error))
        return FALSE;
    g_hash_table_foreach_remove(history->files, names_history, NULL);
    g_hash_table_remove_all(history->refs);
    if (history->branch == NULL)
        history->branch = g_strdup("refs/heads/main");
    g_hash_table_insert(history->refs, g_strdup(history->branch), g_strdup(history->head));
    g_string_truncate(history->staged, 0);
    gather_tips(history);
    return TRUE;
}

static gboolean add_refs(const CordonHistory *history, CordonDisk *disk, GError **error)
{
    g_autofree char *head = history->branch ? g_strconcat("ref: ", history->branch, "\n", NULL)
                                            : g_strconcat(history->head, "\n", NULL);
    g_autoptr(GString) packed = g_string_new(NULL);
    GHashTableIter iter;
    char *name, *id;

    if (head == NULL)
        return cordon_fail(error, "the repository's HEAD is damaged; see what `git status` says");
    g_hash_table_iter_init(&iter, history->refs);
    while (g_hash_table_iter_next(&iter, (gpointer *)&name, (gpointer *)&id))
        g_string_append_printf(packed, "%s %s\n", id, name);
    return cordon_disk_add_text(disk, history->folder, "HEAD", head, error) &&
           cordon_disk_add_text(disk, history->folder, "packed-refs", packed->str, error);
}

gboolean cordon_history_add_state(const CordonHistory *history, CordonDisk *disk, GError **error)
{
    static const char *const folders[] = { "objects/pack", "refs/heads", "refs/tags", "hooks" };
    cordon_autofd int index = open(history->index, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    GHashTableIter iter;
    char *name, *text;

    if (index >= 0 && !cordon_disk_add_file(disk, history->folder, "index", index, error))
        return FALSE;
    for (gsize i = 0; i < G_N_ELEMENTS(folders); i++) {
        if (!cordon_disk_add_folder(disk, history->folder, folders[i], error))
            return FALSE;
    }
    g_hash_table_iter_init(&iter, history->files);
    while (g_hash_table_iter_next(&iter, (gpointer *)&name, (gpointer *)&text)) {
        if (!cordon_disk_add_text(disk, history->folder, name, text, error))
            return FALSE;
    }
    return cordon_disk_add_text(disk, history->folder, "config", history->config->str, error) &&
           add_refs(history, disk, error);
}
