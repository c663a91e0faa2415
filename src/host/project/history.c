/*
 * Nothing of the host's .git is copied wholesale. The guest's repository is put together from the
 * branches, tags and remote-tracking branches, the index (history-index.c), and the objects
 * that those need (history-objects.c), with a config of our own (history-config.c).
 */
#include "project/history.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/tip.h"
#include "discover/files.h"
#include "project/shadow.h"

/* Sets @line to git's one line of output, or to NULL if there was none. */
static gboolean ask_line(const CordonProject *project, const char *const *args, char **line,
                         GError **error)
{
    g_autoptr(GBytes) output = cordon_packing_ask(project, args, NULL, error);
    const char *text = output != NULL ? cordon_git_text(output) : "";

    g_free(*line);
    *line = *text != '\0' ? g_strndup(text, strcspn(text, "\n")) : NULL;
    return output != NULL;
}

static gboolean read_refs(CordonHistory *history, GError **error)
{
    const CordonProject *source = history->source;
    g_autoptr(GBytes) list = cordon_packing_ask(
        source,
        CORDON_STRV("for-each-ref", "--format=%(HEAD)%(objectname) %(refname) %(symref)",
                    "refs/heads", "refs/tags", "refs/remotes"),
        NULL, error);
    g_autoptr(GPtrArray) lines = list != NULL ? cordon_git_lines(list) : NULL;

    if (lines == NULL)
        return FALSE;
    for (guint i = 0; i < lines->len; i++) {
        const char *line = lines->pdata[i];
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
    g_autofree char *text = cordon_git_read_strictly(folder, name);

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
    history->withheld = g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, NULL);
    history->left_out = g_ptr_array_new_with_free_func(g_free);
    history->hooks = g_ptr_array_new_with_free_func((GDestroyNotify)cordon_hook_file_free);
    history->config = g_string_new(NULL);
    if (!cordon_history_read_config(history, error) || !read_refs(history, error))
        return NULL;
    copy_state(history, source->common_dir, "shallow");
    copy_state(history, source->git_dir, "info/sparse-checkout");
    copy_state(history, source->git_dir, "MERGE_HEAD");
    copy_state(history, source->git_dir, "MERGE_MSG");
    history->extent = measure_extent(history);
    history->shadow = cordon_shadow_new(scratch, source->root, source, history->sha256, error);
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
    g_hash_table_unref(history->withheld);
    g_ptr_array_unref(history->left_out);
    g_ptr_array_unref(history->hooks);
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
        history->head == NULL || !cordon_is_object_id(history->head))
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
    history->sparse = FALSE;
    return TRUE;
}

/* The folder is kept between runs, so its files keep their stamps and their pack is reused. */
CordonProject *cordon_history_check_out(CordonHistory *history, const char *ref, const char *folder,
                                        GError **error)
{
    g_autofree char *git_dir = g_build_filename(folder, "git", NULL);
    g_autofree char *root = g_build_filename(folder, "tree", NULL);
    g_autofree char *lock = g_build_filename(git_dir, "index.lock", NULL);
    g_autofree char *head = g_build_filename(git_dir, "HEAD", NULL);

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
        cordon_shadow_new(git_dir, root, history->source, history->sha256, error);

    if (tree == NULL || !cordon_write_file(head, history->head, strlen(history->head), error) ||
        !cordon_packing_run(
            tree,
            CORDON_STRV("read-tree", "--reset", "-u", "--no-recurse-submodules", history->head),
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
        if (id->data != NULL && cordon_is_object_id(id->data) && g_hash_table_add(seen, id->data))
            g_ptr_array_add(history->tips, g_strdup(id->data));
    }
    g_ptr_array_sort(history->tips, cordon_path_compare);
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

gboolean cordon_history_attach(CordonHistory *history, const CordonInventory *inventory,
                               const CordonCheckout *checkout, GError **error)
{
    history->checkout = checkout;
    history->folder = g_build_filename(inventory->prefix, checkout->path, ".git", NULL);
    g_free(history->shadow->root);
    history->shadow->root = g_strdup(checkout->project->root);
    gather_tips(history);
    return add_lfs_filter(history, error) && cordon_history_take_index(history, inventory, error);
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
    g_autoptr(GBytes) id = cordon_packing_ask(
        history->shadow, CORDON_STRV("hash-object", "-w", "-t", "commit", "--stdin"), commit,
        error);

    if (id == NULL)
        return FALSE;
    g_free(history->head);
    history->head = g_strchomp(g_strdup(cordon_git_text(id)));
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
    if (!cordon_history_restage(history, inventory, error) || !commit_index(history, error))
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
    return cordon_history_add_stand_in(history, packed, disk, error) &&
           cordon_disk_add_text(disk, history->folder, "HEAD", head, error) &&
           cordon_disk_add_text(disk, history->folder, "packed-refs", packed->str, error);
}

static gboolean add_hooks(const CordonHistory *history, CordonDisk *disk, GError **error)
{
    for (guint i = 0; i < history->hooks->len; i++) {
        const CordonHookFile *file = history->hooks->pdata[i];

        if (!cordon_disk_add_as(disk, history->folder, file->name, file->mode,
                                g_bytes_get_data(file->bytes, NULL), g_bytes_get_size(file->bytes),
                                error))
            return FALSE;
    }
    return TRUE;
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
           add_hooks(history, disk, error) && add_refs(history, disk, error);
}
