/* The guest's index is the host's, edited where need be in a copy that the shadow holds. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/hash.h"
#include "discover/config.h"
#include "os/os.h"
#include "project/history.h"
#include "project/shadow.h"

void cordon_history_append_pattern(GString *patterns, const char *start, const char *path)
{
    g_string_append(patterns, start);
    for (; *path != '\0'; path++) {
        if (strchr("\\*?[ ", *path) != NULL)
            g_string_append_c(patterns, '\\');
        g_string_append_c(patterns, *path == '\n' || *path == '\r' ? '?' : *path);
    }
    g_string_append_c(patterns, '\n');
}

/* What came by --include must not find its way into a commit. */
static void exclude_included(CordonHistory *history, const CordonInventory *inventory)
{
    g_autoptr(GPtrArray) paths = cordon_inventory_one_way(inventory);
    GString *text = g_string_new(NULL);

    for (guint i = 0; i < paths->len; i++) {
        const char *path = cordon_checkout_path(history->checkout, paths->pdata[i]);

        if (path != NULL)
            cordon_history_append_pattern(text, "/", path);
    }
    g_hash_table_insert(history->files, g_strdup("info/exclude"), g_string_free(text, FALSE));
}

static void list_staged(CordonHistory *history, GHashTable *except)
{
    const CordonStaged *staged;
    GHashTableIter iter;
    gpointer path;

    g_string_assign(history->staged, history->checkout->unmerged->str);
    g_hash_table_iter_init(&iter, history->checkout->staged);
    while (g_hash_table_iter_next(&iter, &path, (gpointer *)&staged)) {
        if (staged->staged != NULL && (except == NULL || !g_hash_table_contains(except, path)))
            g_string_append_printf(history->staged, "%s\n", staged->staged);
    }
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
        if (utimensat(AT_FDCWD, copy,
                      (struct timespec[]){ cordon_os_atime(&status), cordon_os_mtime(&status) },
                      0) < 0)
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
           cordon_packing_run(history->shadow,
                              CORDON_STRV("update-index", "--no-untracked-cache",
                                          "--no-split-index", "--force-write-index"),
                              NULL, -1, error);
}

gboolean cordon_history_take_index(CordonHistory *history, const CordonInventory *inventory,
                                   GError **error)
{
    history->index = g_build_filename(history->checkout->project->git_dir, "index", NULL);
    exclude_included(history, inventory);
    list_staged(history, NULL);
    return simplify_index(history, error);
}

static gboolean update_index(CordonHistory *history, const char *option, const GString *paths,
                             GError **error)
{
    return paths->len == 0 ||
           (move_index_to_shadow(history, error) &&
            cordon_packing_run(history->shadow,
                               CORDON_STRV("update-index", option, "-z", "--stdin"), paths, -1,
                               error));
}

/* The patterns of a cone mean the same as ordinary ones, so the host's can be added to. */
static void make_sparse(CordonHistory *history, GHashTable *absent)
{
    const char *own = g_hash_table_lookup(history->files, "info/sparse-checkout");
    GString *patterns = g_string_new(history->sparse && own != NULL ? own : "/*\n");
    GHashTableIter iter;
    gpointer path;

    g_hash_table_iter_init(&iter, absent);
    while (g_hash_table_iter_next(&iter, &path, NULL))
        cordon_history_append_pattern(patterns, "!/", path);
    g_hash_table_insert(history->files, g_strdup("info/sparse-checkout"),
                        g_string_free(patterns, FALSE));
    cordon_git_config_append(history->config, "core.sparsecheckout", "true");
    cordon_git_config_append(history->config, "core.sparsecheckoutcone", "false");
    /* Or git would take up a file that appears there, and commit as plain text one it encrypts. */
    cordon_git_config_append(history->config, "sparse.expectfilesoutsideofpatterns", "true");
}

/* Appends the line for --index-info that gives @path what HEAD has there, if HEAD has it. */
static gboolean append_reset(GString *lines, const CordonCheckout *checkout, const char *path)
{
    const CordonStaged *staged = g_hash_table_lookup(checkout->staged, path);

    if (staged == NULL || staged->committed == NULL)
        return FALSE;
    g_string_append_printf(lines, "%s %s\t%s%c", staged->mode, staged->committed, path, '\0');
    return TRUE;
}

static gboolean unstage(CordonHistory *history, GHashTable *paths, GError **error)
{
    g_autoptr(GString) removed = g_string_new(NULL), reset = g_string_new(NULL);
    GHashTableIter iter;
    char *path;

    g_hash_table_iter_init(&iter, paths);
    while (g_hash_table_iter_next(&iter, (gpointer *)&path, NULL)) {
        if (!append_reset(reset, history->checkout, path))
            g_string_append_len(removed, path, (gssize)strlen(path) + 1);
    }
    list_staged(history, paths);
    return update_index(history, "--force-remove", removed, error) &&
           (reset->len == 0 ||
            (move_index_to_shadow(history, error) &&
             cordon_packing_run(history->shadow, CORDON_STRV("update-index", "-z", "--index-info"),
                                reset, -1, error)));
}

gboolean cordon_history_narrow(CordonHistory *history, GHashTable *absent, GHashTable *unstaged,
                               GError **error)
{
    g_autoptr(GString) skipped = g_string_new(NULL);
    g_autoptr(GHashTable) blobs = NULL;
    GHashTableIter iter;
    char *path;

    if (g_hash_table_size(absent) > 0) {
        make_sparse(history, absent);
        blobs = cordon_checkout_blobs(history->checkout);
    }
    g_hash_table_iter_init(&iter, absent);
    while (g_hash_table_iter_next(&iter, (gpointer *)&path, NULL)) {
        if (g_hash_table_contains(blobs, path) &&
            (!g_hash_table_contains(unstaged, path) ||
             cordon_checkout_is_committed(history->checkout, path)))
            g_string_append_len(skipped, path, (gssize)strlen(path) + 1);
    }
    return unstage(history, unstaged, error) &&
           update_index(history, "--skip-worktree", skipped, error);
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

gboolean cordon_history_restage(CordonHistory *history, const CordonInventory *inventory,
                                GError **error)
{
    g_autoptr(GString) others = g_string_new(NULL);
    g_autoptr(GString) paths = sort_out_index(history, inventory, others);
    const CordonProject *shadow = history->shadow;

    return move_index_to_shadow(history, error) &&
           update_index(history, "--force-remove", others, error) &&
           cordon_packing_run(
               shadow,
               CORDON_STRV("update-index", "--add", "--remove", "--replace", "-z", "--stdin"),
               paths, -1, error) &&
           cordon_packing_run(shadow, CORDON_STRV("update-index", "--clear-resolve-undo"), NULL, -1,
                              error);
}
