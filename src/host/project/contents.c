#include "project/contents.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "discover/project.h"
#include "project/copies.h"
#include "project/ledger.h"
#include "project/secret-names.h"

#define NAMES_IN_A_LINE 5

static char *short_hash(const char *text)
{
    char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);

    hash[32] = '\0';
    return hash;
}

/* Only so that policies do not evict each other's packs: reuse is checked entry by entry. */
static char *pack_name(const CordonPolicy *policy)
{
    g_autofree char *hide = g_strjoinv("\n", (GStrv)policy->hide->pdata);
    g_autofree char *include = g_strjoinv("\n", (GStrv)policy->include->pdata);
    g_autofree char *read_only = g_strjoinv("\n", (GStrv)policy->ro->pdata);
    g_autofree char *rules =
        g_strdup_printf("%d %d %zu %zu %s%s%s", policy->no_history, policy->from != NULL,
                        strlen(hide), strlen(include), hide, include, read_only);
    g_autofree char *hash = short_hash(rules);

    return g_strconcat(hash, ".pack", NULL);
}

static char *scratch_folder(const CordonContents *contents)
{
    return g_build_filename(contents->folder, "scratch", NULL);
}

static gboolean enter_cache(CordonContents *contents, const char *root, const CordonPolicy *policy,
                            GError **error)
{
    g_autofree char *hash = short_hash(root), *name = pack_name(policy);

    contents->folder = cordon_dir_path(CORDON_DIR_CACHE, "packs", hash, NULL);
    contents->pack = g_build_filename(contents->folder, name, NULL);
    g_autofree char *lock = g_build_filename(contents->folder, "lock", NULL);
    g_autofree char *scratch = scratch_folder(contents);

    if (!cordon_make_dir(contents->folder, error) ||
        (contents->lock = cordon_lock(lock, LOCK_EX, error)) < 0)
        return FALSE;
    contents->cached = cordon_catalog_open(contents->pack, NULL);
    return cordon_remove_tree(scratch, error) && cordon_make_dir(scratch, error);
}

static void free_history(gpointer data)
{
    CordonHistory *history = data;

    g_clear_pointer(&history->ledger, cordon_ledger_free);
    cordon_history_free(history);
}

static CordonHistory *add_history(CordonContents *contents, const CordonProject *source,
                                  GError **error)
{
    g_autofree char *scratch =
        g_strdup_printf("%s/scratch/%u.git", contents->folder, contents->histories->len);
    CordonHistory *history = cordon_history_new(source, scratch, error);

    if (history != NULL)
        g_ptr_array_add(contents->histories, history);
    return history;
}

/* Gives @entry to the project's inventory with the folders above it, unless something is in the
 * way.
 */
static gboolean adopt(CordonContents *contents, GHashTable *from, GHashTable *to, const char *path)
{
    const CordonEntry *present = g_hash_table_lookup(to, path);

    if (present != NULL || g_str_equal(path, "."))
        return present == NULL || S_ISDIR(present->stamp.mode);
    g_autofree char *parent = g_path_get_dirname(path);
    const CordonEntry *entry = g_hash_table_lookup(from, path);

    if (entry == NULL || !adopt(contents, from, to, parent))
        return FALSE;
    CordonEntry *copy = g_memdup2(entry, sizeof *entry + strlen(entry->name) + 1);

    copy->path = copy->name + (entry->path - entry->name);
    copy->tracked = FALSE;
    copy->checkout = cordon_inventory_checkout(contents->project, 0);
    g_ptr_array_add(contents->project->entries, copy);
    g_hash_table_insert(to, (char *)copy->path, copy);
    return TRUE;
}

/* What the user's own work tree keeps secret stays so, though the commit tracks it. */
static void withhold_as_host(CordonContents *contents)
{
    const CordonInventory *host = contents->host;
    g_autoptr(GHashTable) secrets = g_hash_table_new(cordon_hash_string, g_str_equal);
    const CordonLeftOut *out;

    for (guint i = 0; i < host->left_out->len; i++) {
        out = host->left_out->pdata[i];
        if (cordon_left_out_is_secret(out) && !out->edit_only)
            g_hash_table_insert(secrets, (char *)out->path, (gpointer)out);
    }
    for (guint i = 0; i < contents->project->entries->len; i++) {
        CordonEntry *entry = contents->project->entries->pdata[i];

        if (S_ISDIR(entry->stamp.mode))
            continue;
        /* Only an encrypted file is one-way here, and what --include means is the host's copy. */
        if (cordon_inventory_includes(host, entry->path))
            entry->withheld = entry->one_way;
        else if ((out = g_hash_table_lookup(secrets, entry->path)) != NULL)
            cordon_inventory_withhold(contents->project, entry, out->reason, out->detail);
        else if (!cordon_checkout_is_committed(cordon_inventory_checkout(host, 0), entry->path) &&
                 cordon_secret_names_match(host->credentials, entry->path, FALSE))
            cordon_inventory_withhold(contents->project, entry, CORDON_OUT_CREDENTIAL,
                                      "looks like a credential, and your HEAD does not have it");
    }
    cordon_inventory_sweep(contents->project);
}

/* Returns: the set of the inventory's left-out paths. */
static GHashTable *left_out_paths(const CordonInventory *inventory)
{
    GHashTable *paths = g_hash_table_new(cordon_hash_string, g_str_equal);

    for (guint i = 0; i < inventory->left_out->len; i++)
        g_hash_table_add(paths, ((CordonLeftOut *)inventory->left_out->pdata[i])->path);
    return paths;
}

/* A commit has no --include paths, so those, and the list of what stays out, are the host's. */
static void merge_host(CordonContents *contents)
{
    g_autoptr(GHashTable) from = cordon_inventory_by_path(contents->host);
    g_autoptr(GHashTable) to = cordon_inventory_by_path(contents->project);
    g_autoptr(GHashTable) listed = left_out_paths(contents->project);
    const GPtrArray *left_out = contents->host->left_out;

    for (guint i = 0; i < contents->host->entries->len; i++) {
        const CordonEntry *entry = contents->host->entries->pdata[i];

        if (entry->one_way)
            adopt(contents, from, to, entry->path);
    }
    for (guint i = 0; i < left_out->len; i++) {
        const CordonLeftOut *out = left_out->pdata[i];

        if (!g_hash_table_contains(to, out->path) && !g_hash_table_contains(listed, out->path))
            g_ptr_array_add(contents->project->left_out,
                            cordon_left_out_new(out->path, out->folder, out->reason, out->detail));
    }
}

static gboolean start_from(CordonContents *contents, const CordonPolicy *policy, GError **error)
{
    const CordonProject *source = cordon_inventory_checkout(contents->project, 0)->project;
    g_autofree char *folder = g_build_filename(contents->folder, "from", NULL);

    if (source->git_dir == NULL)
        return cordon_fail(error, "--from needs a git repository, and this project has none");
    CordonHistory *history = add_history(contents, source, error);
    CordonProject *tree =
        history ? cordon_history_check_out(history, policy->from, folder, error) : NULL;

    if (tree == NULL)
        return FALSE;
    contents->host = contents->project;
    contents->project =
        cordon_inventory_new(tree, "project", contents->host->hide, contents->host->include,
                             contents->host->with_hooks, error);
    if (contents->project == NULL)
        return FALSE;
    withhold_as_host(contents);
    cordon_copies_hide(contents->host, contents->project);
    merge_host(contents);
    return cordon_history_attach(history, contents->project,
                                 cordon_inventory_checkout(contents->project, 0), error);
}

static gboolean read_histories(CordonContents *contents, GError **error)
{
    for (guint i = 0; i < contents->project->checkouts->len; i++) {
        const CordonCheckout *checkout = cordon_inventory_checkout(contents->project, i);

        if (checkout->project->git_dir == NULL)
            continue;
        CordonHistory *history = add_history(contents, checkout->project, error);

        if (history == NULL || !cordon_history_attach(history, contents->project, checkout, error))
            return FALSE;
    }
    return TRUE;
}

static CordonInventory *own_tree(const CordonContents *contents)
{
    return contents->host ? contents->host : contents->project;
}

static void drop_history(CordonContents *contents, const char *cause)
{
    g_autofree char *line = g_strconcat(
        cause, ", so the history stays out, and new commits come back as patches", NULL);

    contents->why_no_history = cordon_text_escape(line);
}

static void drop_for_hidden(CordonContents *contents, const CordonPolicy *policy, const char *path)
{
    const char *root = cordon_inventory_checkout(own_tree(contents), 0)->project->root;
    const char *pattern = path;

    for (guint i = policy->hide->len; i-- > 0;) {
        g_autoptr(CordonGlobs) one = cordon_globs_new();

        cordon_globs_add_typed(one, policy->hide->pdata[i], root);
        if (cordon_globs_cover(one, path, TRUE))
            pattern = policy->hide->pdata[i];
    }
    g_autofree char *cause =
        g_strdup_printf("hide \"%s\" covers %s, which is in git", pattern, path);

    drop_history(contents, cause);
}

static gboolean examine_history(CordonContents *contents, const CordonPolicy *policy,
                                CordonHistory *history, GError **error)
{
    g_autofree char *hidden = NULL;

    if ((history->ledger = cordon_ledger_open(history, contents->folder, error)) == NULL)
        return FALSE;
    if (history->ledger->too_large)
        drop_history(contents, "a branch or tag has too many paths to check for secrets");
    else if (policy->hide->len > 0 &&
             !cordon_history_find_hidden(history, own_tree(contents), &hidden, error))
        return FALSE;
    if (hidden != NULL)
        drop_for_hidden(contents, policy, hidden);
    return TRUE;
}

static gboolean examine_histories(CordonContents *contents, const CordonPolicy *policy,
                                  GError **error)
{
    if (contents->project->hidden_tracked != NULL)
        drop_for_hidden(contents, policy, contents->project->hidden_tracked);
    for (guint i = 0; contents->why_no_history == NULL && i < contents->histories->len; i++) {
        if (!examine_history(contents, policy, contents->histories->pdata[i], error))
            return FALSE;
    }
    return TRUE;
}

static gboolean settle_history(CordonContents *contents, const CordonPolicy *policy, GError **error)
{
    gboolean own = cordon_inventory_checkout(contents->project, 0)->project->git_dir != NULL;

    if (!policy->no_history && !examine_histories(contents, policy, error))
        return FALSE;
    if (policy->no_history || contents->why_no_history != NULL) {
        g_ptr_array_set_size(contents->histories, own ? 1 : 0);
        return !own ||
               cordon_history_forget(contents->histories->pdata[0], contents->project, error);
    }
    contents->shares_history = own;
    for (guint i = 0; i < contents->histories->len; i++) {
        if (!cordon_history_withhold(contents->histories->pdata[i], contents->project, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean take_hooks(CordonContents *contents, GError **error)
{
    for (guint i = 0; i < contents->histories->len; i++) {
        if (!cordon_history_take_hooks(contents->histories->pdata[i], own_tree(contents), error))
            return FALSE;
    }
    return TRUE;
}

static gboolean git_has(const CordonHistory *history, const char *full)
{
    const char *path = cordon_checkout_path(history->checkout, full);
    const GArray *rows = history->ledger ? history->ledger->rows : NULL;

    for (guint i = 0; path != NULL && rows != NULL && i < rows->len; i++) {
        if (cordon_path_is_within(g_array_index(rows, CordonLedgerRow, i).path, path))
            return TRUE;
    }
    return path != NULL && g_hash_table_contains(history->checkout->tracked, path);
}

static void check_included(CordonContents *contents)
{
    CordonInventory *tree = own_tree(contents);
    struct stat status;

    for (guint i = 0; i < tree->include->len; i++) {
        const char *path = tree->include->pdata[i];
        gboolean there =
            path[0] == '\0' || fstatat(tree->root, path, &status, AT_SYMLINK_NOFOLLOW) == 0;
        g_autofree char *shown = cordon_text_escape(path);

        for (guint j = 0; !there && j < contents->histories->len; j++)
            there = git_has(contents->histories->pdata[j], path);
        if (!there)
            g_ptr_array_add(tree->notices,
                            g_strdup_printf("--include %s: nothing is there (paths start at the "
                                            "project's root)",
                                            shown));
    }
}

static gboolean add_read_only(CordonContents *contents, const char *root, const char *folder,
                              const CordonPolicy *policy, GError **error)
{
    const GPtrArray *include = policy->include;
    g_autofree char *prefix = g_strdup_printf("ro/%u", contents->read_only->len);
    g_autofree char *allowed = cordon_project_find_root(folder, error);
    g_autoptr(CordonProject) project = allowed ? cordon_project_open(folder, error) : NULL;

    /* Also as written: the project chooses where its links lead, and can change that later. */
    if (project != NULL &&
        (cordon_path_is_within(folder, root) || cordon_path_is_within(project->root, root) ||
         cordon_path_is_within(root, project->root))) {
        g_autofree char *shown = cordon_text_escape(folder);

        return cordon_fail(error, "--ro %s overlaps the project; name a folder beside it", shown);
    }
    g_autoptr(GPtrArray) within = g_ptr_array_new_with_free_func(g_free);

    for (guint i = 0; project != NULL && i < include->len; i++) {
        char *path = cordon_read_only_path(folder, root, include->pdata[i]);

        if (path != NULL)
            g_ptr_array_add(within, path);
    }
    g_autoptr(CordonGlobs) hide =
        project ? cordon_hide_for_folder(project->root, root, policy, error) : NULL;
    CordonInventory *inventory =
        hide ? cordon_inventory_new(g_steal_pointer(&project), prefix, hide, within, FALSE, error)
             : NULL;

    if (inventory == NULL) {
        g_prefix_error(error, "--ro: ");
        return FALSE;
    }
    cordon_copies_hide(own_tree(contents), inventory);
    g_ptr_array_add(contents->read_only, inventory);
    return TRUE;
}

CordonContents *cordon_contents_new(const char *root, const CordonPolicy *policy, GError **error)
{
    g_autoptr(CordonContents) contents = g_new0(CordonContents, 1);

    contents->lock = -1;
    contents->read_only = g_ptr_array_new_with_free_func((GDestroyNotify)cordon_inventory_free);
    contents->histories = g_ptr_array_new_with_free_func(free_history);
    if (!enter_cache(contents, root, policy, error))
        return NULL;
    contents->project = cordon_inventory_of_project(root, policy, error);
    if (contents->project == NULL ||
        !(policy->from ? start_from(contents, policy, error) : read_histories(contents, error)) ||
        !settle_history(contents, policy, error) ||
        (!policy->no_hooks && !take_hooks(contents, error)))
        return NULL;
    check_included(contents);
    for (guint i = 0; i < policy->ro->len; i++) {
        if (!add_read_only(contents, root, policy->ro->pdata[i], policy, error))
            return NULL;
    }
    return g_steal_pointer(&contents);
}

const CordonProject *cordon_contents_source(const CordonContents *contents)
{
    return cordon_inventory_checkout(own_tree(contents), 0)->project;
}

void cordon_contents_free(CordonContents *contents)
{
    if (contents->lock >= 0) {
        g_autofree char *scratch = scratch_folder(contents);

        cordon_remove_tree(scratch, NULL);
    }
    cordon_close(&contents->lock);
    g_ptr_array_unref(contents->histories);
    g_ptr_array_unref(contents->read_only);
    g_clear_pointer(&contents->project, cordon_inventory_free);
    g_clear_pointer(&contents->host, cordon_inventory_free);
    g_clear_pointer(&contents->cached, cordon_catalog_free);
    g_free(contents->why_no_history);
    g_free(contents->folder);
    g_free(contents->pack);
    g_free(contents);
}

GPtrArray *cordon_contents_inventories(const CordonContents *contents)
{
    GPtrArray *inventories = g_ptr_array_new();

    g_ptr_array_add(inventories, contents->project);
    g_ptr_array_extend(inventories, contents->read_only, NULL, NULL);
    return inventories;
}

GPtrArray *cordon_contents_notices(const CordonContents *contents)
{
    GPtrArray *notices = g_ptr_array_new();

    g_ptr_array_extend(notices, own_tree(contents)->notices, NULL, NULL);
    if (contents->why_no_history != NULL)
        g_ptr_array_add(notices, contents->why_no_history);
    return notices;
}

static int compare_left_out(gconstpointer a, gconstpointer b)
{
    const CordonLeftOut *one = *(CordonLeftOut *const *)a, *other = *(CordonLeftOut *const *)b;

    return one->reason != other->reason ? (int)one->reason - (int)other->reason
                                        : strcmp(one->path, other->path);
}

GPtrArray *cordon_contents_left_out(const CordonInventory *inventory)
{
    GPtrArray *sorted = g_ptr_array_new();

    g_ptr_array_extend(sorted, inventory->left_out, NULL, NULL);
    g_ptr_array_sort(sorted, compare_left_out);
    return sorted;
}

GPtrArray *cordon_contents_left_out_of_git(const CordonContents *contents)
{
    GPtrArray *sorted = g_ptr_array_new();

    for (guint i = 0; i < contents->histories->len; i++)
        g_ptr_array_extend(sorted, ((CordonHistory *)contents->histories->pdata[i])->left_out, NULL,
                           NULL);
    g_ptr_array_sort(sorted, compare_left_out);
    return sorted;
}

/* Adds to the line those paths that only git has. */
static void name_left_out_of_git(const CordonContents *contents, GString *line, guint *count)
{
    g_autoptr(GPtrArray) sorted = cordon_contents_left_out_of_git(contents);
    g_autoptr(GHashTable) named = left_out_paths(contents->project);

    for (guint i = 0; i < sorted->len; i++) {
        const CordonLeftOut *out = sorted->pdata[i];

        if (!g_hash_table_contains(named, out->path) && (*count)++ < NAMES_IN_A_LINE)
            g_string_append_printf(line, "%s %s%s (from git)", *count > 1 ? "," : "", out->path,
                                   out->folder ? "/" : "");
    }
}

char *cordon_contents_describe_left_out(const CordonContents *contents)
{
    g_autoptr(GPtrArray) inventories = cordon_contents_inventories(contents);
    g_autoptr(GString) line = g_string_new("left out");
    guint count = 0;

    for (guint i = 0; i < inventories->len; i++) {
        g_autoptr(GPtrArray) sorted = cordon_contents_left_out(inventories->pdata[i]);
        const char *root = cordon_inventory_checkout(inventories->pdata[i], 0)->project->root;

        for (guint j = 0; j < sorted->len; j++) {
            const CordonLeftOut *out = sorted->pdata[j];

            if (count++ < NAMES_IN_A_LINE)
                g_string_append_printf(line, "%s %s%s%s%s", count > 1 ? "," : "", i > 0 ? root : "",
                                       i > 0 ? "/" : "", out->path, out->folder ? "/" : "");
        }
    }
    name_left_out_of_git(contents, line, &count);
    if (count > NAMES_IN_A_LINE)
        g_string_append_printf(line, " and %u more", count - NAMES_IN_A_LINE);
    g_string_append(line, " (`cordon plan` says why; --include PATH brings one in)");
    return count > 0 ? cordon_text_escape(line->str) : NULL;
}
