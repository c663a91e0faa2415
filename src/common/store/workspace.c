#include "store/workspace-private.h"

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/host.h"
#include "base/json.h"
#include "os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    FORMAT_VERSION = 1
};

gboolean cordon_workspace_check_name(const char *what, const char *name, GError **error)
{
    gsize length = strlen(name);

    if (length == 0 || length > CORDON_NAME_MAX || name[0] == '-' ||
        strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_") != length)
        return cordon_fail(error, "\"%s\" is not a valid %s; use up to %d letters, digits, - and _",
                           name, what, CORDON_NAME_MAX);
    return TRUE;
}

char *cordon_workspace_folder(const char *name)
{
    return cordon_dir_path(CORDON_DIR_STATE, "workspaces", name, NULL);
}

CordonWorkspace *cordon_workspace_new(const char *name)
{
    CordonWorkspace *workspace = g_new0(CordonWorkspace, 1);

    workspace->name = g_strdup(name);
    workspace->reading = -1;
    workspace->dir = cordon_workspace_folder(name);
    return workspace;
}

void cordon_workspace_free(CordonWorkspace *workspace)
{
    g_free(workspace->name);
    g_free(workspace->dir);
    g_free(workspace->project);
    json_decref(workspace->facts);
    cordon_close(&workspace->reading);
    g_free(workspace);
}

char *cordon_workspace_path(const CordonWorkspace *workspace, const char *entry)
{
    return g_build_filename(workspace->dir, entry, NULL);
}

gboolean cordon_workspace_has(const CordonWorkspace *workspace, const char *entry)
{
    g_autofree char *path = cordon_workspace_path(workspace, entry);

    return access(path, F_OK) == 0;
}

gboolean cordon_workspace_lacks(const CordonWorkspace *workspace, const char *entry)
{
    g_autofree char *path = cordon_workspace_path(workspace, entry);

    return cordon_is_missing(path);
}

gboolean cordon_workspace_mark(const CordonWorkspace *workspace, const char *entry,
                               gboolean present, GError **error)
{
    g_autofree char *path = cordon_workspace_path(workspace, entry);
    g_autofree char *folder = g_path_get_dirname(path);

    /* A mark that came back after a power cut would vouch for what is no longer so. */
    if (!present)
        return (unlink(path) == 0 ? cordon_sync_path(folder) : errno == ENOENT) ||
               cordon_fail_errno(error, "cannot remove %s", path);
    cordon_autofd int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return fd >= 0 || cordon_fail_errno(error, "cannot write %s", path);
}

gboolean cordon_workspace_has_changes(const CordonWorkspace *workspace)
{
    return !cordon_workspace_lacks(workspace, "changes");
}

const char *cordon_workspace_other_host(const CordonWorkspace *workspace)
{
    return cordon_host_stamp_other(json_object_get(workspace->facts, "host"), workspace->dir);
}

/* Reads the facts afresh: the name may have gone to another host's run since they were loaded. */
gboolean cordon_workspace_check_here(const CordonWorkspace *workspace, GError **error)
{
    g_autoptr(CordonWorkspace) now = cordon_workspace_lacks(workspace, CORDON_MACHINE_DIR)
                                         ? NULL
                                         : cordon_workspace_load(workspace->name, NULL);
    const char *host = now != NULL ? cordon_workspace_other_host(now) : NULL;

    return host == NULL ||
           cordon_fail(error,
                       "%s belongs to the host %s; run this there. If that host is gone for good, "
                       "or is this one by an earlier name, run this with CORDON_HOST=%s",
                       workspace->name, host, host);
}

gboolean cordon_workspace_settle_here(const CordonWorkspace *workspace, GError **error)
{
    g_autoptr(json_t) stamp = cordon_host_stamp(workspace->dir);

    if (json_equal(stamp, json_object_get(workspace->facts, "host")))
        return TRUE;
    json_object_set(workspace->facts, "host", stamp);
    return cordon_workspace_save(workspace, error);
}

/* Unlike flock(), this kind of lock can be looked at without being taken, and still passed on. */
int cordon_workspace_lock(const CordonWorkspace *workspace, GError **error)
{
    if (!cordon_workspace_check_here(workspace, error))
        return -1;

    g_autofree char *path = cordon_workspace_path(workspace, "lock");
    cordon_autofd int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    if (fd >= 0 && cordon_os_lock(fd) == 0)
        return g_steal_fd(&fd);
    if (fd >= 0 && errno == EAGAIN)
        g_set_error(error, CORDON_ERROR, CORDON_ERROR_BUSY, "%s is already running",
                    workspace->name);
    else
        cordon_fail_errno(error, "cannot lock %s", path);
    return -1;
}

gboolean cordon_workspace_is_locked(const CordonWorkspace *workspace)
{
    g_autofree char *path = cordon_workspace_path(workspace, "lock");
    cordon_autofd int fd = open(path, O_RDONLY | O_CLOEXEC);

    return fd >= 0 && cordon_os_is_locked(fd);
}

static CordonWorkspaceState state_at_rest(const CordonWorkspace *workspace)
{
    if (cordon_workspace_lacks(workspace, CORDON_MARK_USED))
        return CORDON_WORKSPACE_CLOSED;
    return workspace->lasting ? CORDON_WORKSPACE_STOPPED : CORDON_WORKSPACE_INTERRUPTED;
}

CordonWorkspaceState cordon_workspace_state(const CordonWorkspace *workspace)
{
    if (!cordon_workspace_check_here(workspace, NULL))
        return CORDON_WORKSPACE_ELSEWHERE;
    return cordon_workspace_is_locked(workspace) ? CORDON_WORKSPACE_RUNNING
                                                 : state_at_rest(workspace);
}

const char *cordon_workspace_state_name(CordonWorkspaceState state)
{
    static const char *const names[] = { "running", "stopped", "interrupted", "closed",
                                         "elsewhere" };

    return names[state];
}

json_t *cordon_workspace_read_facts(const char *file, GError **error)
{
    return cordon_json_load(file, FORMAT_VERSION, error);
}

CordonWorkspace *cordon_workspace_load(const char *name, GError **error)
{
    if (!cordon_workspace_check_name("name", name, error))
        return NULL;
    g_autoptr(CordonWorkspace) workspace = cordon_workspace_new(name);
    g_autofree char *path = cordon_workspace_path(workspace, CORDON_WORKSPACE_FACTS);

    if (access(path, F_OK) < 0 && errno == ENOENT) {
        g_set_error(error, CORDON_ERROR, CORDON_ERROR_NOT_FOUND,
                    "there is no workspace named %s; see `cordon ls --all`", name);
        return NULL;
    }
    workspace->facts = cordon_workspace_read_facts(path, error);
    if (workspace->facts == NULL)
        return NULL;
    workspace->project = cordon_json_to_bytes(json_object_get(workspace->facts, "project"));
    workspace->lasting = cordon_json_bool(workspace->facts, "lasting");
    workspace->created = cordon_json_int(workspace->facts, "created");
    return g_steal_pointer(&workspace);
}

gboolean cordon_workspace_save(const CordonWorkspace *workspace, GError **error)
{
    g_autofree char *path = cordon_workspace_path(workspace, CORDON_WORKSPACE_FACTS);

    json_object_set_new(workspace->facts, "name", json_string(workspace->name));
    json_object_set_new(workspace->facts, "project", cordon_json_from_bytes(workspace->project));
    json_object_set_new(workspace->facts, "lasting", json_boolean(workspace->lasting));
    json_object_set_new(workspace->facts, "created", json_integer(workspace->created));
    return cordon_json_save(path, workspace->facts, FORMAT_VERSION, error);
}

gboolean cordon_workspace_lend_disk(const CordonWorkspace *workspace, const char *folder,
                                    GError **error)
{
    g_autofree char *link = cordon_workspace_path(workspace, CORDON_SCRATCH_DISK);
    g_autofree char *machine = g_path_get_dirname(link), *name = g_path_get_basename(link);
    g_autofree char *disk = g_build_filename(folder, name, NULL);

    return cordon_make_dir(machine, error) &&
           (symlink(disk, link) == 0 || cordon_fail_errno(error, "cannot create %s", link));
}

/* One file and no tree: since it was lent, its folder may have been swept and made by another. */
static gboolean remove_lent_disk(const char *disk, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(disk);

    if (unlink(disk) < 0 && errno != ENOENT)
        return cordon_fail_errno(error, "cannot remove %s", disk);
    rmdir(folder);
    return TRUE;
}

gboolean cordon_workspace_recall_disk(const CordonWorkspace *workspace, GError **error)
{
    g_autofree char *link = cordon_workspace_path(workspace, CORDON_SCRATCH_DISK);
    g_autofree char *lent = g_file_read_link(link, NULL), *draft = g_strconcat(link, ".new", NULL);

    return lent == NULL ||
           (cordon_copy_file(lent, draft, error) && cordon_sync_tree(draft, error) &&
            cordon_move(draft, link, error) && remove_lent_disk(lent, error));
}

gboolean cordon_workspace_drop_machine(const CordonWorkspace *workspace, CordonVerdict verdict,
                                       GError **error)
{
    g_autofree char *machine = cordon_workspace_path(workspace, CORDON_MACHINE_DIR);
    g_autofree char *disk = cordon_workspace_path(workspace, CORDON_SCRATCH_DISK);
    g_autofree char *lent = g_file_read_link(disk, NULL);

    if (verdict == CORDON_VERDICT_INCOMPLETE &&
        !cordon_workspace_lacks(workspace, CORDON_MARK_USED) &&
        !cordon_workspace_has(workspace, CORDON_MARK_RESTORING))
        return cordon_fail(error, "%s may have work that is only on its disk; see `cordon diff %s`",
                           workspace->name, workspace->name);

    /* The marker goes first, so that half a machine is never taken for one to recover. */
    return cordon_workspace_mark(workspace, CORDON_MARK_USED, FALSE, error) &&
           (lent == NULL || remove_lent_disk(lent, error)) && cordon_remove_tree(machine, error);
}

gboolean cordon_workspace_remove(const CordonWorkspace *workspace, CordonVerdict verdict,
                                 GError **error)
{
    return cordon_workspace_drop_machine(workspace, verdict, error) &&
           cordon_remove_tree(workspace->dir, error);
}
