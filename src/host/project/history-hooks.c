/*
 * The guest's git runs the hooks that the user's would. Those in the work tree go in with it, and
 * need only core.hooksPath. Those in .git/hooks are screened like files that HEAD lacks and copied
 * to .git/host-hooks, and data/run-hook.sh takes their place. No link is read through.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/file.h"
#include "base/path.h"
#include "changes/path.h"
#include "discover/settings.h"
#include "project/copies.h"
#include "project/history.h"
#include "project/hooks.h"
#include "project/secret-names.h"

#define COPIES "host-hooks"
#define TOTAL_MAX (16 << 20)
#define FILE_COST 4096
#define DEPTH_MAX 4

typedef struct {
    CordonHistory *history;
    const CordonInventory *inventory;
    CordonCopies *hidden, *secrets;
    const char *folder; /* the host's .git/hooks */
    int fd;
    gsize room;
} Reading;

void cordon_hook_file_free(CordonHookFile *file)
{
    g_free(file->name);
    g_bytes_unref(file->bytes);
    g_free(file);
}

/* Takes @bytes. */
static void add(CordonHistory *history, const char *folder, const char *name, guint32 mode,
                GBytes *bytes)
{
    CordonHookFile file = { cordon_change_path_join(folder, name), mode, bytes };

    g_ptr_array_add(history->hooks, g_memdup2(&file, sizeof file));
}

static void add_link(CordonHistory *history, const char *folder, const char *name,
                     const char *target)
{
    add(history, folder, name, S_IFLNK | 0777, g_bytes_new(target, strlen(target)));
}

/* Returns: what the user calls the file @name of the hooks folder, from the project's root. */
static char *path_of(const CordonHistory *history, const char *name)
{
    return g_build_filename(history->checkout->path, ".git/hooks", name, NULL);
}

static void leave_out(CordonHistory *history, const char *name, CordonOutReason reason,
                      const char *detail)
{
    g_autofree char *path = path_of(history, name);

    g_ptr_array_add(history->left_out, cordon_left_out_new(path, *name == '\0', reason, detail));
}

/* The guest has the project at the same path, and there the link finds only what went in. */
static void take_link(const Reading *reading, const char *name)
{
    const CordonProject *source = reading->history->source;
    g_autofree char *link = g_build_filename(reading->folder, name, NULL);
    g_autofree char *real = realpath(link, NULL);

    if (real == NULL)
        return;
    if (cordon_path_is_within(real, reading->folder)) {
        g_autofree char *copy =
            g_build_filename(source->root, ".git", COPIES, real + strlen(reading->folder), NULL);

        add_link(reading->history, COPIES, name, copy);
    } else if (cordon_hooks_path_in_tree(source, real) != NULL) {
        add_link(reading->history, COPIES, name, real);
    } else {
        leave_out(reading->history, name, CORDON_OUT_SPECIAL, "a link that leaves the project");
    }
}

/* Returns: (nullable): why the file is a secret. */
static char *find_secret(const Reading *reading, const char *name, const CordonStamp *stamp,
                         GBytes *bytes)
{
    const CordonInventory *inventory = reading->inventory;
    const char *found;

    if (cordon_secret_names_match(inventory->credentials, name, FALSE))
        return g_strdup("looks like a credential");
    if ((found = cordon_scanner_find(inventory->scanner, g_bytes_get_data(bytes, NULL),
                                     g_bytes_get_size(bytes))) != NULL)
        return g_strconcat("holds ", found, NULL);
    found = cordon_copies_find_file(reading->secrets, reading->fd, name, stamp);
    return found ? g_strdup_printf("a copy of %s, which is withheld", found) : NULL;
}

static void take_file(Reading *reading, const char *name, const struct stat *status)
{
    g_autofree char *path = path_of(reading->history, name);
    g_autoptr(GBytes) bytes = cordon_read_beneath(reading->fd, name, reading->room);
    CordonStamp stamp = cordon_stamp_of(status);
    g_autofree char *secret = NULL;

    if (bytes == NULL) {
        leave_out(reading->history, name, CORDON_OUT_UNREADABLE, "unreadable, or too large");
    } else if (cordon_copies_find_file(reading->hidden, reading->fd, name, &stamp) != NULL) {
        leave_out(reading->history, name, CORDON_OUT_HIDDEN, "a copy of a hidden file");
    } else if (!cordon_inventory_includes(reading->inventory, path) &&
               (secret = find_secret(reading, name, &stamp, bytes)) != NULL) {
        leave_out(reading->history, name, CORDON_OUT_CREDENTIAL, secret);
    } else if (!cordon_hooks_is_for_lfs(bytes)) {
        reading->room -= g_bytes_get_size(bytes);
        add(reading->history, COPIES, name, S_IFREG | (status->st_mode & S_IXUSR ? 0755 : 0644),
            g_steal_pointer(&bytes));
    }
}

static void take_folder(Reading *reading, const char *folder, guint depth)
{
    g_autofree char *full = g_build_filename(reading->folder, folder, NULL);
    g_auto(GStrv) names = cordon_list_folder(full, NULL);
    struct stat status;

    for (gsize i = 0; names != NULL && names[i] != NULL; i++) {
        g_autofree char *name = cordon_change_path_join(folder, names[i]);
        g_autofree char *path = path_of(reading->history, name);

        if (g_str_has_suffix(name, ".sample") ||
            fstatat(reading->fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        if (depth > DEPTH_MAX || reading->room < FILE_COST) {
            leave_out(reading->history, folder, CORDON_OUT_UNREADABLE, "too large, in part");
            return;
        }
        reading->room -= FILE_COST;
        if (cordon_globs_cover(reading->inventory->hide, path, S_ISDIR(status.st_mode)))
            leave_out(reading->history, name, CORDON_OUT_HIDDEN, NULL);
        else if (S_ISDIR(status.st_mode))
            take_folder(reading, name, depth + 1);
        else if (S_ISLNK(status.st_mode))
            take_link(reading, name);
        else
            take_file(reading, name, &status);
    }
}

/* What is no hook stays within reach at its old place, where a hook may look for it. */
static gboolean stand_in(CordonHistory *history, char **names, GError **error)
{
    g_autofree char *file = cordon_data_path("run-hook.sh"), *script = NULL;

    if (!g_file_get_contents(file, &script, NULL, error))
        return FALSE;
    for (; *names != NULL; names++) {
        g_autofree char *copy = g_build_filename("..", COPIES, *names, NULL);

        if (cordon_hooks_is_name(*names))
            add(history, "hooks", *names, S_IFREG | 0755, g_bytes_new(script, strlen(script)));
        else
            add_link(history, "hooks", *names, copy);
    }
    return TRUE;
}

static gboolean copy_hooks(CordonHistory *history, const CordonInventory *inventory,
                           const char *folder, GError **error)
{
    cordon_autofd int fd = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    g_autoptr(CordonCopies) hidden = cordon_copies_of_hidden(inventory, FALSE);
    g_autoptr(CordonCopies) secrets = cordon_copies_of_secrets(inventory);
    g_autoptr(GHashTable) tops = cordon_change_path_table(NULL);

    take_folder(&(Reading){ history, inventory, hidden, secrets, folder, fd, TOTAL_MAX }, "", 1);
    for (guint i = 0; i < history->hooks->len; i++) {
        const char *name = ((CordonHookFile *)history->hooks->pdata[i])->name + strlen(COPIES "/");

        g_hash_table_add(tops, g_strndup(name, strcspn(name, "/")));
    }
    g_autofree char **names = (char **)g_hash_table_get_keys_as_array(tops, NULL);

    return stand_in(history, names, error);
}

static gboolean has_hook(const char *folder)
{
    g_auto(GStrv) names = cordon_list_folder(folder, NULL);

    for (gsize i = 0; names != NULL && names[i] != NULL; i++) {
        g_autofree char *file = g_build_filename(folder, names[i], NULL);

        if (cordon_hooks_is_name(names[i]) && access(file, X_OK) == 0)
            return TRUE;
    }
    return FALSE;
}

gboolean cordon_history_take_hooks(CordonHistory *history, const CordonInventory *inventory,
                                   GError **error)
{
    const CordonProject *source = history->source;
    g_autofree char *folder = cordon_hooks_folder(source, error);
    g_autofree char *own = g_build_filename(source->common_dir, "hooks", NULL);

    if (folder == NULL)
        return FALSE;
    const char *in_tree = cordon_hooks_path_in_tree(source, folder);

    if (in_tree != NULL)
        cordon_git_config_append(history->config, "core.hookspath", *in_tree ? in_tree : ".");
    else if (g_str_equal(folder, own))
        return !has_hook(folder) || copy_hooks(history, inventory, folder, error);
    else if (has_hook(folder))
        leave_out(history, "", CORDON_OUT_SPECIAL, "git takes its hooks from outside the project");
    return TRUE;
}
