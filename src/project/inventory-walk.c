/*
 * The folder is walked once, beneath one descriptor and through no link. Git contributes only the
 * index and the ignore rules, by commands that never look inside a file. Tracked entries are taken
 * at sight. The rest wait until no folder is left to read and are then put to git together, so
 * there is one question for each level of untracked folders, and an ignored folder is never read.
 */
#include "project/inventory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/paths.h"
#include "base/text.h"
#include "project/host-git.h"

#define MAX_PATH 4000 /* leaves room for a prefix within PATH_MAX */

typedef struct {
    CordonInventory *inventory;
    CordonGlobs *credentials;
    GPtrArray *include; /* relative paths */
    GPtrArray *private; /* relative paths */

    CordonCheckout *checkout; /* the one being walked */
    GPtrArray *folders;       /* CordonEntry: taken, not yet read */
    GPtrArray *untracked;     /* CordonEntry: not yet judged */
} Walk;

static void checkout_free(gpointer data)
{
    CordonCheckout *checkout = data;

    g_hash_table_unref(checkout->tracked);
    g_hash_table_unref(checkout->unwatched);
    if (checkout->index != NULL)
        g_string_free(checkout->index, TRUE);
    g_string_free(checkout->unmerged, TRUE);
    cordon_project_free(checkout->project);
    g_free(checkout->path);
    g_free(checkout);
}

/* Lines are "TAG MODE ID STAGE\tPATH". */
static gboolean read_index(CordonCheckout *checkout, GStringChunk *folders, GError **error)
{
    gsize offset = 0;
    char *line;

    if (checkout->project->git_dir == NULL)
        return TRUE;
    checkout->index = cordon_host_git_ask(checkout->project,
                                          CORDON_STRV("ls-files", "-s", "-v", "-z"), NULL, error);
    if (checkout->index == NULL)
        return FALSE;
    while ((line = cordon_host_git_field(checkout->index, &offset, '\0')) != NULL) {
        char *id = strchr(line + strnlen(line, 2), ' '), *tab = strchr(line, '\t'), *slash;

        if (id == NULL || tab == NULL || tab - id < 3)
            continue;
        if (tab[-1] != '0')
            g_string_append_printf(checkout->unmerged, "%.*s\n", (int)(tab - id - 3), id + 1);
        if (line[0] != 'H')
            g_hash_table_add(checkout->unwatched, tab + 1);
        g_hash_table_insert(checkout->tracked, tab + 1, GINT_TO_POINTER(S_IFREG));
        g_autofree char *parent = g_strdup(tab + 1);

        while ((slash = strrchr(parent, '/')) != NULL) {
            *slash = '\0';
            if (g_hash_table_contains(checkout->tracked, parent))
                break;
            g_hash_table_insert(checkout->tracked, g_string_chunk_insert(folders, parent),
                                GINT_TO_POINTER(S_IFDIR));
        }
    }
    return TRUE;
}

static void add_checkout(CordonInventory *inventory, const char *path, CordonProject *project)
{
    CordonCheckout *checkout = g_new0(CordonCheckout, 1);

    checkout->path = g_strdup(path);
    checkout->project = project;
    checkout->tracked = g_hash_table_new(cordon_hash_string, g_str_equal);
    checkout->unwatched = g_hash_table_new(cordon_hash_string, g_str_equal);
    checkout->unmerged = g_string_new(NULL);
    g_ptr_array_add(inventory->checkouts, checkout);
}

static void note_unfollowed(CordonInventory *inventory, const CordonProject *project)
{
    if (project->unfollowed == NULL)
        return;
    g_autofree char *line = g_strdup_printf(
        "the .git of %s leads to %s, which does not link back, so it is treated as a plain "
        "folder; run `cordon trust` there to follow it",
        project->root, project->unfollowed);

    g_ptr_array_add(inventory->notices, cordon_text_escape(line));
}

static CordonEntry *entry_new(const CordonInventory *inventory, const char *folder,
                              const char *name, const struct stat *status)
{
    gsize prefix = strlen(inventory->prefix);
    CordonEntry *entry = g_malloc0(sizeof *entry + prefix + strlen(folder) + strlen(name) + 3);
    char *end = g_stpcpy(g_stpcpy(entry->name, folder), name[0] != '\0' ? "/" : "");

    g_stpcpy(end, name);
    entry->path = entry->name + prefix + (name[0] != '\0');
    entry->stamp = cordon_stamp_of(status);
    entry->root = inventory->root;
    return entry;
}

static const char *checkout_path(const Walk *walk, const CordonEntry *entry)
{
    gsize length = strlen(walk->checkout->path);

    return entry->path + (length > 0 ? length + 1 : 0);
}

static void leave_out(Walk *walk, CordonEntry *entry, CordonOutReason reason)
{
    CordonLeftOut *out = g_malloc0(sizeof *out + strlen(entry->path) + 1);

    out->reason = reason;
    out->folder = S_ISDIR(entry->stamp.mode);
    g_stpcpy(out->path, entry->path);
    g_ptr_array_add(walk->inventory->left_out, out);
    g_free(entry);
}

/* A folder with a repository of its own is walked later, under that repository's rules. */
static gboolean defer_checkout(Walk *walk, const CordonEntry *entry)
{
    g_autofree char *dot_git = g_strconcat(entry->path, "/.git", NULL);
    struct stat status;

    if (fstatat(entry->root, dot_git, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return FALSE;
    const char *top = cordon_inventory_checkout(walk->inventory, 0)->project->root;
    g_autofree char *root = g_build_filename(top, entry->path, NULL);
    g_autoptr(CordonProject) project = cordon_project_open(root, NULL);

    if (project == NULL || !g_str_equal(project->root, root))
        return FALSE;
    note_unfollowed(walk->inventory, project);
    if (project->git_dir == NULL)
        return FALSE;
    add_checkout(walk->inventory, entry->path, g_steal_pointer(&project));
    return TRUE;
}

static void take(Walk *walk, CordonEntry *entry)
{
    g_ptr_array_add(walk->inventory->entries, entry);
    if (S_ISDIR(entry->stamp.mode) &&
        (entry->tracked || entry->one_way || !defer_checkout(walk, entry)))
        g_ptr_array_add(walk->folders, entry);
}

static gboolean is_readable(int folder, const char *name, const struct stat *status)
{
    static uid_t user = (uid_t)-1;
    mode_t needed = S_ISDIR(status->st_mode) ? S_IRUSR | S_IXUSR : S_IRUSR;

    if (user == (uid_t)-1)
        user = geteuid();
    if (S_ISLNK(status->st_mode) ||
        (status->st_uid == user && (status->st_mode & needed) == needed))
        return TRUE;
    return faccessat(folder, name, S_ISDIR(status->st_mode) ? R_OK | X_OK : R_OK, 0) == 0;
}

static void consider(Walk *walk, int folder, const char *name, const struct stat *status,
                     CordonEntry *entry)
{
    gboolean is_folder = S_ISDIR(status->st_mode);
    int known =
        GPOINTER_TO_INT(g_hash_table_lookup(walk->checkout->tracked, checkout_path(walk, entry)));

    /* A submodule, or a folder in a tracked file's place, is judged as if it were new. */
    entry->tracked = known == (is_folder ? S_IFDIR : S_IFREG);
    if (cordon_globs_match(walk->inventory->hide, entry->path, is_folder))
        leave_out(walk, entry, CORDON_OUT_HIDDEN);
    else if (!is_folder && !S_ISREG(status->st_mode) && !S_ISLNK(status->st_mode))
        leave_out(walk, entry, CORDON_OUT_SPECIAL);
    else if (strlen(entry->path) > MAX_PATH || !is_readable(folder, name, status))
        leave_out(walk, entry, CORDON_OUT_UNREADABLE);
    else if (is_folder &&
             g_ptr_array_find_with_equal_func(walk->private, entry->path, g_str_equal, NULL))
        leave_out(walk, entry, CORDON_OUT_PRIVATE);
    else if (entry->tracked || entry->one_way)
        take(walk, entry);
    else
        g_ptr_array_add(walk->untracked, entry);
}

static gboolean stalls_git(const char *name, const struct stat *status)
{
    return S_ISFIFO(status->st_mode) &&
           (g_str_equal(name, ".gitignore") || g_str_equal(name, ".gitattributes"));
}

static gboolean fail_in(GError **error, const char *folder, const char *why)
{
    g_autofree char *shown = cordon_text_escape(folder);

    return cordon_fail(error, "cannot list ./%s: %s", shown, why);
}

static gboolean read_folder(Walk *walk, const char *name, const char *path, gboolean one_way,
                            GError **error)
{
    int fd = cordon_open_beneath(walk->inventory->root, path[0] != '\0' ? path : ".",
                                 O_RDONLY | O_DIRECTORY, 0);
    DIR *dir = fd < 0 ? NULL : fdopendir(fd);
    const struct dirent *child;
    struct stat status;

    if (dir == NULL && errno == ENOENT)
        return TRUE;
    while (dir != NULL && (errno = 0, child = readdir(dir)) != NULL) {
        if (g_str_equal(child->d_name, ".") || g_str_equal(child->d_name, "..") ||
            g_ascii_strcasecmp(child->d_name, ".git") == 0 ||
            fstatat(fd, child->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        if (stalls_git(child->d_name, &status)) {
            closedir(dir);
            return fail_in(error, path, "a named pipe stands where git reads its rules; remove it");
        }
        CordonEntry *entry = entry_new(walk->inventory, name, child->d_name, &status);

        entry->one_way = one_way;
        consider(walk, fd, child->d_name, &status, entry);
    }
    int failure = errno;

    if (dir != NULL)
        closedir(dir);
    return failure == 0 || fail_in(error, path, g_strerror(failure));
}

static gboolean is_included(const Walk *walk, const char *path)
{
    for (guint i = 0; i < walk->include->len; i++) {
        if (cordon_path_is_within(path, walk->include->pdata[i]))
            return TRUE;
    }
    return FALSE;
}

static gboolean leads_to_included(const Walk *walk, const char *path)
{
    for (guint i = 0; i < walk->include->len; i++) {
        if (cordon_path_is_within(walk->include->pdata[i], path))
            return TRUE;
    }
    return FALSE;
}

static void judge(Walk *walk, CordonEntry *entry, gboolean ignored)
{
    gboolean credential =
        cordon_credentials_match(walk->credentials, entry->path, S_ISDIR(entry->stamp.mode));

    if (!ignored && !credential) {
        take(walk, entry);
    } else if (is_included(walk, entry->path)) {
        entry->one_way = TRUE;
        take(walk, entry);
    } else if (S_ISDIR(entry->stamp.mode) && leads_to_included(walk, entry->path)) {
        g_ptr_array_add(walk->inventory->entries, entry);
        g_ptr_array_add(walk->folders, entry);
    } else {
        leave_out(walk, entry, credential ? CORDON_OUT_CREDENTIAL : CORDON_OUT_IGNORED);
    }
}

static gboolean judge_untracked(Walk *walk, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_sized_new(walk->untracked->len);

    for (guint i = 0; i < walk->untracked->len; i++)
        g_ptr_array_add(paths, (char *)checkout_path(walk, walk->untracked->pdata[i]));
    g_autoptr(GHashTable) ignored = cordon_host_git_ignored(walk->checkout->project, paths, error);

    if (ignored == NULL)
        return FALSE;
    g_autofree gboolean *verdicts = g_new(gboolean, paths->len);

    for (guint i = 0; i < paths->len; i++)
        verdicts[i] = g_hash_table_contains(ignored, paths->pdata[i]);
    g_autofree CordonEntry **entries = (CordonEntry **)g_ptr_array_steal(walk->untracked, NULL);

    for (guint i = 0; i < paths->len; i++)
        judge(walk, entries[i], verdicts[i]);
    return TRUE;
}

/* The history holds a tracked file whether or not the work tree does. */
static gboolean hides_tracked(const CordonInventory *inventory, const CordonCheckout *checkout)
{
    GHashTableIter iter;
    gpointer path, type;

    g_hash_table_iter_init(&iter, checkout->tracked);
    while (g_hash_table_iter_next(&iter, &path, &type)) {
        g_autofree char *full = g_build_filename(checkout->path, path, NULL);

        if (cordon_globs_match(inventory->hide, full, GPOINTER_TO_INT(type) == S_IFDIR))
            return TRUE;
    }
    return FALSE;
}

static gboolean walk_checkout(Walk *walk, CordonCheckout *checkout, GError **error)
{
    g_autofree char *name = g_build_filename(walk->inventory->prefix, checkout->path, NULL);

    walk->checkout = checkout;
    if (!read_index(checkout, walk->inventory->folder_names, error) ||
        !read_folder(walk, name, checkout->path, FALSE, error))
        return FALSE;
    while (walk->folders->len > 0 || walk->untracked->len > 0) {
        if (walk->folders->len == 0) {
            if (!judge_untracked(walk, error))
                return FALSE;
            continue;
        }
        const CordonEntry *next = g_ptr_array_steal_index(walk->folders, walk->folders->len - 1);

        if (!read_folder(walk, next->name, next->path, next->one_way, error))
            return FALSE;
    }
    return TRUE;
}

/* Returns: (nullable): the absolute @path as seen from @root, if it lies within. */
static char *relative_to(const char *root, const char *path)
{
    if (path == NULL || !cordon_path_is_within(path, root))
        return NULL;
    path += strlen(root);
    return g_strdup(path + (path[0] == '/'));
}

static void add_private(GPtrArray *private, const char *root, const char *folder)
{
    g_autofree char *real = folder ? realpath(folder, NULL) : NULL;
    char *path = relative_to(root, real);

    if (path != NULL)
        g_ptr_array_add(private, path);
}

static GPtrArray *find_private(const CordonProject *project)
{
    const CordonDir kinds[] = { CORDON_DIR_CONFIG, CORDON_DIR_DATA, CORDON_DIR_CACHE,
                                CORDON_DIR_STATE };
    GPtrArray *private = g_ptr_array_new_with_free_func(g_free);

    for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++) {
        g_autofree char *folder = cordon_path(kinds[i], NULL);

        add_private(private, project->root, folder);
    }
    add_private(private, project->root, project->git_dir);
    add_private(private, project->root, project->common_dir);
    return private;
}

static GPtrArray *check_include(CordonInventory *inventory, const char *root,
                                const GPtrArray *include, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    struct stat status;

    for (guint i = 0; include != NULL && i < include->len; i++) {
        g_autofree char *shown = cordon_text_escape(include->pdata[i]);
        g_autofree char *full = g_canonicalize_filename(include->pdata[i], root);
        char *path = relative_to(root, full);

        if (path == NULL) {
            cordon_fail(error, "--include %s is outside the project; use --ro for another folder",
                        shown);
            return NULL;
        }
        g_ptr_array_add(paths, path);
        if (lstat(full, &status) < 0)
            g_ptr_array_add(inventory->notices,
                            g_strdup_printf("--include %s: nothing is there (paths start at the "
                                            "project's root)",
                                            shown));
    }
    return g_steal_pointer(&paths);
}

static gboolean walk_all(CordonInventory *inventory, const GPtrArray *include, GError **error)
{
    const CordonProject *project = cordon_inventory_checkout(inventory, 0)->project;
    g_autoptr(GPtrArray) included = check_include(inventory, project->root, include, error);
    g_autoptr(CordonGlobs) credentials = included ? cordon_credentials_load(error) : NULL;
    g_autoptr(GPtrArray) private = find_private(project);
    g_autoptr(GPtrArray) folders = g_ptr_array_new();
    g_autoptr(GPtrArray) untracked = g_ptr_array_new_with_free_func(g_free);
    Walk walk = { inventory, credentials, included, private, NULL, folders, untracked };

    if (credentials == NULL)
        return FALSE;
    for (guint i = 0; i < inventory->checkouts->len; i++) {
        if (!walk_checkout(&walk, inventory->checkouts->pdata[i], error))
            return FALSE;
    }
    return TRUE;
}

CordonInventory *cordon_inventory_new(CordonProject *project, const char *prefix, CordonGlobs *hide,
                                      const GPtrArray *include, GError **error)
{
    g_autoptr(CordonInventory) inventory = g_new0(CordonInventory, 1);
    struct stat status;

    inventory->prefix = g_strdup(prefix);
    inventory->entries = g_ptr_array_new_with_free_func(g_free);
    inventory->left_out = g_ptr_array_new_with_free_func(g_free);
    inventory->checkouts = g_ptr_array_new_with_free_func(checkout_free);
    inventory->notices = g_ptr_array_new_with_free_func(g_free);
    inventory->folder_names = g_string_chunk_new(4096);
    inventory->hide = cordon_globs_ref(hide);
    add_checkout(inventory, "", project);
    note_unfollowed(inventory, project);
    inventory->root = open(project->root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (inventory->root < 0 || fstat(inventory->root, &status) < 0) {
        g_autofree char *shown = cordon_text_escape(project->root);

        cordon_fail_errno(error, "cannot open the folder %s", shown);
        return NULL;
    }
    g_ptr_array_add(inventory->entries, entry_new(inventory, prefix, "", &status));
    if (!walk_all(inventory, include, error))
        return NULL;
    for (guint i = 0; !cordon_globs_empty(hide) && i < inventory->checkouts->len; i++)
        inventory->hides_tracked |= hides_tracked(inventory, inventory->checkouts->pdata[i]);
    return g_steal_pointer(&inventory);
}
