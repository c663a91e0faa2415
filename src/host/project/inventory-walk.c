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

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "discover/project.h"
#include "git/ignore.h"
#include "project/hooks.h"
#include "project/secret-names.h"

#define SHRINK "have git ignore some, --hide them, or start in a smaller folder"
#define MAX_PATH 4000 /* leaves room for a prefix within PATH_MAX */
#define MAX_CERTIFICATES (1 << 20)
#define MAX_ENTRIES 2000000
#define MAX_GIB 512 /* half of what a pack can hold, which leaves room for the history */

typedef struct {
    CordonInventory *inventory;
    GPtrArray *private;    /* relative paths */
    gboolean obeys_around; /* the ignore rules of inventory->around apply */

    CordonCheckout *checkout; /* the one being walked */
    GPtrArray *folders;       /* CordonEntry: taken, not yet read */
    GPtrArray *untracked;     /* CordonEntry: not yet judged */
    const char *hooks;        /* nullable: its folder of hooks, if that is in its work tree */

    guint seen;
    guint64 bytes; /* of the files taken */
} Walk;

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

static const char *checkout_path(const CordonEntry *entry)
{
    return cordon_checkout_path(entry->checkout, entry->path);
}

static void leave_out(Walk *walk, CordonEntry *entry, CordonOutReason reason)
{
    g_ptr_array_add(walk->inventory->left_out,
                    cordon_left_out_new(entry->path, S_ISDIR(entry->stamp.mode), reason, NULL));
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
    g_ptr_array_add(walk->inventory->checkouts,
                    cordon_checkout_new(entry->path, g_steal_pointer(&project)));
    return TRUE;
}

static void take(Walk *walk, CordonEntry *entry)
{
    walk->bytes += MIN(entry->stamp.size, G_MAXUINT64 - walk->bytes);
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
    int known = GPOINTER_TO_INT(g_hash_table_lookup(walk->checkout->tracked, checkout_path(entry)));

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
        if (++walk->seen > MAX_ENTRIES) {
            closedir(dir);
            return fail_in(error, path,
                           "the project has more than 2,000,000 files and folders; " SHRINK);
        }
        if (stalls_git(child->d_name, &status)) {
            closedir(dir);
            return fail_in(error, path, "a named pipe stands where git reads its rules; remove it");
        }
        CordonEntry *entry = entry_new(walk->inventory, name, child->d_name, &status);

        entry->one_way = one_way;
        entry->checkout = walk->checkout;
        if (g_str_equal(child->d_name, ".gitattributes"))
            g_ptr_array_add(walk->inventory->rule_files, g_strdup(entry->path));
        consider(walk, fd, child->d_name, &status, entry);
    }
    int failure = errno;

    if (dir != NULL)
        closedir(dir);
    return failure == 0 || fail_in(error, path, g_strerror(failure));
}

static gboolean leads_to_included(const Walk *walk, const char *path)
{
    for (guint i = 0; i < walk->inventory->include->len; i++) {
        if (cordon_path_is_within(walk->inventory->include->pdata[i], path))
            return TRUE;
    }
    return FALSE;
}

static gboolean has_only_public_blocks(const char *text)
{
    static const char *const labels[] = { "CERTIFICATE-", "CERTIFICATE REQUEST-",
                                          "PUBLIC KEY-",  "RSA PUBLIC KEY-",
                                          "X509 CRL-",    "DH PARAMETERS-" };
    gboolean harmless = FALSE;

    while ((text = strstr(text, "BEGIN ")) != NULL) {
        text += strlen("BEGIN ");
        harmless = FALSE;
        for (gsize i = 0; i < G_N_ELEMENTS(labels); i++)
            harmless |= g_str_has_prefix(text, labels[i]);
        if (!harmless)
            break;
    }
    return harmless;
}

/* Most .pem files are certificates, which by any other name would go in. */
static gboolean is_certificate(const Walk *walk, const CordonEntry *entry)
{
    if (!g_str_has_suffix(entry->path, ".pem"))
        return FALSE;
    g_autofree char *other = g_strdup_printf("%.*scrt", (int)strlen(entry->path) - 3, entry->path);
    g_autoptr(GBytes) bytes = cordon_read_beneath(entry->root, entry->path, MAX_CERTIFICATES);
    const char *text = bytes ? g_bytes_get_data(bytes, NULL) : NULL;

    return text != NULL && strlen(text) == g_bytes_get_size(bytes) &&
           has_only_public_blocks(text) &&
           !cordon_secret_names_match(walk->inventory->credentials, other, FALSE);
}

static void judge(Walk *walk, CordonEntry *entry, gboolean ignored)
{
    gboolean credential = cordon_secret_names_match(walk->inventory->credentials, entry->path,
                                                    S_ISDIR(entry->stamp.mode)) &&
                          !is_certificate(walk, entry);
    gboolean for_hooks = ignored && !credential && cordon_hooks_need(walk->hooks, entry);

    if (!ignored && !credential) {
        take(walk, entry);
    } else if (cordon_inventory_includes(walk->inventory, entry->path)) {
        entry->one_way = TRUE;
        take(walk, entry);
    } else if (S_ISDIR(entry->stamp.mode) && (for_hooks || leads_to_included(walk, entry->path))) {
        g_ptr_array_add(walk->inventory->entries, entry);
        g_ptr_array_add(walk->folders, entry);
    } else if (for_hooks) {
        entry->for_hooks = TRUE;
        take(walk, entry);
    } else {
        leave_out(walk, entry, credential ? CORDON_OUT_CREDENTIAL : CORDON_OUT_IGNORED);
    }
}

static gboolean judge_untracked(Walk *walk, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_full(walk->untracked->len, g_free);
    gboolean from_above = walk->obeys_around && walk->checkout->path[0] == '\0';

    for (guint i = 0; i < walk->untracked->len; i++) {
        const char *path = checkout_path(walk->untracked->pdata[i]);

        g_ptr_array_add(paths, from_above ? cordon_inventory_path_around(walk->inventory, path)
                                          : g_strdup(path));
    }
    g_autoptr(GHashTable) ignored = cordon_project_ignored_directly(
        from_above ? walk->inventory->around : walk->checkout->project, paths, error);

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
static char *find_hidden_tracked(const CordonInventory *inventory, const CordonCheckout *checkout)
{
    GHashTableIter iter;
    gpointer path, type;

    g_hash_table_iter_init(&iter, checkout->tracked);
    while (g_hash_table_iter_next(&iter, &path, &type)) {
        g_autofree char *full = g_build_filename(checkout->path, path, NULL);

        if (cordon_globs_match(inventory->hide, full, GPOINTER_TO_INT(type) == S_IFDIR))
            return g_steal_pointer(&full);
    }
    return NULL;
}

static gboolean walk_checkout(Walk *walk, CordonCheckout *checkout, GError **error)
{
    g_autofree char *name = g_build_filename(walk->inventory->prefix, checkout->path, NULL);
    const CordonProject *project = checkout->project;
    gboolean runs_hooks = project->git_dir != NULL && walk->inventory->with_hooks;
    g_autofree char *hooks = runs_hooks ? cordon_hooks_folder(project, error) : NULL;

    if (runs_hooks && hooks == NULL)
        return FALSE;
    walk->hooks = runs_hooks ? cordon_hooks_path_in_tree(project, hooks) : NULL;
    walk->checkout = checkout;
    if (!cordon_checkout_read(checkout, error) ||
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
        g_autofree char *folder = cordon_dir_path(kinds[i], NULL);

        add_private(private, project->root, folder);
    }
    add_private(private, project->root, project->git_dir);
    add_private(private, project->root, project->common_dir);
    return private;
}

static GPtrArray *check_include(const char *root, const GPtrArray *include, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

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
    }
    return g_steal_pointer(&paths);
}

/* A folder within a repository is under its rules, unless they ignore the very folder named. */
static gboolean find_around(Walk *walk, const CordonProject *project, GError **error)
{
    g_autofree char *root = project->git_dir ? NULL : cordon_project_find_root(project->root, NULL);
    g_autoptr(GPtrArray) own = g_ptr_array_new_with_free_func(g_free);

    if (root == NULL || g_str_equal(root, project->root))
        return TRUE;
    if ((walk->inventory->around = cordon_project_open(root, error)) == NULL)
        return FALSE;
    g_ptr_array_add(own, cordon_inventory_path_around(walk->inventory, ""));
    g_autoptr(GHashTable) ignored =
        cordon_project_ignored_directly(walk->inventory->around, own, error);

    walk->obeys_around = ignored != NULL && g_hash_table_size(ignored) == 0;
    return ignored != NULL;
}

static gboolean fail_too_large(const CordonInventory *inventory, GError **error)
{
    const CordonEntry *largest = inventory->entries->pdata[0];

    for (guint i = 0; i < inventory->entries->len; i++) {
        const CordonEntry *entry = inventory->entries->pdata[i];

        largest = entry->stamp.size > largest->stamp.size ? entry : largest;
    }

    g_autofree char *shown = cordon_text_escape(largest->path);
    return cordon_fail(
        error, "the project's files, of which %s is the largest, come to more than %d GiB; " SHRINK,
        shown, MAX_GIB);
}

static gboolean walk_all(CordonInventory *inventory, const GPtrArray *include, GError **error)
{
    const CordonProject *project = cordon_inventory_checkout(inventory, 0)->project;
    g_autoptr(GPtrArray) private = find_private(project);
    g_autoptr(GPtrArray) folders = g_ptr_array_new();
    g_autoptr(GPtrArray) untracked = g_ptr_array_new_with_free_func(g_free);
    Walk walk = { inventory, private, FALSE, NULL, folders, untracked };

    if ((inventory->include = check_include(project->root, include, error)) == NULL ||
        (inventory->credentials = cordon_secret_names_load(error)) == NULL ||
        (inventory->scanner = cordon_scanner_load(error)) == NULL ||
        !find_around(&walk, project, error))
        return FALSE;
    for (guint i = 0; i < inventory->checkouts->len; i++) {
        if (!walk_checkout(&walk, inventory->checkouts->pdata[i], error))
            return FALSE;
    }
    return walk.bytes <= (guint64)MAX_GIB << 30 || fail_too_large(inventory, error);
}

CordonInventory *cordon_inventory_new(CordonProject *project, const char *prefix, CordonGlobs *hide,
                                      const GPtrArray *include, gboolean with_hooks, GError **error)
{
    g_autoptr(CordonInventory) inventory = g_new0(CordonInventory, 1);
    struct stat status;

    inventory->prefix = g_strdup(prefix);
    inventory->with_hooks = with_hooks;
    inventory->entries = g_ptr_array_new_with_free_func(g_free);
    inventory->left_out = g_ptr_array_new_with_free_func(g_free);
    inventory->checkouts = g_ptr_array_new_with_free_func((GDestroyNotify)cordon_checkout_free);
    inventory->notices = g_ptr_array_new_with_free_func(g_free);
    inventory->rule_files = g_ptr_array_new_with_free_func(g_free);
    inventory->buried = g_ptr_array_new_with_free_func(g_free);
    inventory->hide = cordon_globs_ref(hide);
    g_ptr_array_add(inventory->checkouts, cordon_checkout_new("", project));
    note_unfollowed(inventory, project);
    inventory->root = open(project->root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (inventory->root < 0 || fstat(inventory->root, &status) < 0) {
        g_autofree char *shown = cordon_text_escape(project->root);

        cordon_fail_errno(error, "cannot open the folder %s", shown);
        return NULL;
    }
    g_ptr_array_add(inventory->entries, entry_new(inventory, prefix, "", &status));
    if (!walk_all(inventory, include, error) || !cordon_inventory_screen(inventory, error))
        return NULL;
    for (guint i = 0; !cordon_globs_empty(hide) && i < inventory->checkouts->len; i++) {
        if (inventory->hidden_tracked == NULL)
            inventory->hidden_tracked =
                find_hidden_tracked(inventory, inventory->checkouts->pdata[i]);
    }
    return g_steal_pointer(&inventory);
}
