#include "store/workspace.h"

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/host.h"
#include "base/json.h"
#include "base/notice.h"
#include "os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FORMAT_VERSION = 1,
    NAME_MAX_LENGTH = 48,
    NAMING_TRIES = 1000
};

static char *invent_name(int attempt)
{
    static const char *const adjectives[] = {
        "amber",  "bold",  "brisk",  "calm",  "clever", "dapper", "deft",   "eager",
        "fair",   "fleet", "gentle", "glad",  "hardy",  "jolly",  "keen",   "kind",
        "lively", "lucky", "merry",  "mild",  "neat",   "nimble", "plucky", "proud",
        "quick",  "quiet", "shy",    "sleek", "spry",   "steady", "tidy",   "witty",
    };
    static const char *const animals[] = {
        "badger", "bison", "crane", "dingo", "egret", "ferret", "finch", "gecko",
        "hare",   "heron", "ibis",  "koala", "lark",  "lemur",  "lynx",  "marten",
        "mole",   "newt",  "otter", "owl",   "panda", "puffin", "quail", "raven",
        "robin",  "seal",  "stoat", "tapir", "tern",  "vole",   "wren",  "yak",
    };
    const char *adjective = adjectives[g_random_int() % G_N_ELEMENTS(adjectives)];
    const char *animal = animals[g_random_int() % G_N_ELEMENTS(animals)];

    if (attempt < 4)
        return g_strdup_printf("%s-%s", adjective, animal);
    return g_strdup_printf("%s-%s-%d", adjective, animal, attempt);
}

gboolean cordon_workspace_check_name(const char *what, const char *name, GError **error)
{
    gsize length = strlen(name);

    if (length == 0 || length > NAME_MAX_LENGTH || name[0] == '-' ||
        strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_") != length)
        return cordon_fail(error, "\"%s\" is not a valid %s; use up to %d letters, digits, - and _",
                           name, what, NAME_MAX_LENGTH);
    return TRUE;
}

char *cordon_workspace_folder(const char *name)
{
    return cordon_dir_path(CORDON_DIR_STATE, "workspaces", name, NULL);
}

static CordonWorkspace *workspace_new(const char *name)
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

static gboolean is_locked(const CordonWorkspace *workspace)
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
    return is_locked(workspace) ? CORDON_WORKSPACE_RUNNING : state_at_rest(workspace);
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
    g_autoptr(CordonWorkspace) workspace = workspace_new(name);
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

static gboolean is_conversation(const char *entry)
{
    return g_str_has_prefix(entry, CORDON_CONVERSATION_PREFIX);
}

static gboolean is_keepsake(const char *entry)
{
    return is_conversation(entry) || g_str_has_prefix(entry, CORDON_SERIES_PREFIX);
}

gboolean cordon_workspace_has_keepsakes(const CordonWorkspace *workspace)
{
    g_auto(GStrv) entries = cordon_list_folder(workspace->dir, NULL);

    for (char **entry = entries; entry != NULL && *entry != NULL; entry++) {
        if (is_keepsake(*entry))
            return TRUE;
    }
    return entries == NULL;
}

CordonWorkspace *cordon_workspace_create_beside(const json_t *facts, int *lock, GError **error)
{
    const char *model = cordon_json_string(facts, "name");

    for (int number = 2; model != NULL && number < NAMING_TRIES; number++) {
        g_autofree char *name = g_strdup_printf("%.*s-%d", NAME_MAX_LENGTH - 4, model, number);
        g_autoptr(CordonWorkspace) workspace = workspace_new(name);

        if (mkdir(workspace->dir, 0700) != 0) {
            if (errno == EEXIST)
                continue;
            break;
        }
        workspace->facts = json_deep_copy(facts);
        workspace->project = cordon_json_to_bytes(json_object_get(facts, "project"));
        workspace->created = cordon_json_int(facts, "created");
        *lock = cordon_workspace_lock(workspace, error);
        return *lock >= 0 && cordon_workspace_save(workspace, error) &&
                       cordon_sync_tree(workspace->dir, error)
                   ? g_steal_pointer(&workspace)
                   : NULL;
    }
    cordon_fail_errno(error, "cannot make another workspace beside %s", model != NULL ? model : "");
    return NULL;
}

gboolean cordon_workspace_set_aside(const CordonWorkspace *workspace, const json_t *facts,
                                    const char *const *entries, GError **error)
{
    cordon_autofd int lock = -1;
    g_autoptr(CordonWorkspace) other = cordon_workspace_create_beside(facts, &lock, error);

    for (const char *const *entry = entries; other != NULL && *entry != NULL; entry++) {
        g_autofree char *from = cordon_workspace_path(workspace, *entry);
        g_autofree char *to = cordon_workspace_path(other, *entry);

        if (!cordon_move(from, to, error))
            return FALSE;
    }
    if (other != NULL)
        cordon_tell("%s had %s from an earlier run, which %s has now", workspace->name,
                    is_conversation(entries[0]) ? "a conversation" : "commits", other->name);
    return other != NULL;
}

/* A conversation stays for --continue, but must not reach the guest of another project. */
static gboolean save_keepsakes(const CordonWorkspace *workspace, char **entries, GError **error)
{
    g_autoptr(GPtrArray) leaving = g_ptr_array_new_null_terminated(0, NULL, TRUE);

    if (!cordon_workspace_has_keepsakes(workspace))
        return TRUE;

    g_autoptr(CordonWorkspace) earlier = cordon_workspace_load(workspace->name, error);
    if (earlier == NULL)
        return FALSE;

    gboolean fits = !workspace->lasting && g_strcmp0(earlier->project, workspace->project) == 0;
    for (char **entry = entries; *entry != NULL; entry++) {
        if (is_keepsake(*entry) && !(fits && is_conversation(*entry)))
            g_ptr_array_add(leaving, *entry);
    }
    return leaving->len == 0 ||
           cordon_workspace_set_aside(earlier, earlier->facts, (const char *const *)leaving->pdata,
                                      error);
}

/* Empties the folder of a name that was used before, keeping the lock that the caller holds. */
static gboolean clear_for_reuse(const CordonWorkspace *workspace, GError **error)
{
    const char *name = workspace->name;

    if (!cordon_workspace_lacks(workspace, CORDON_MARK_USED) ||
        cordon_workspace_has_changes(workspace))
        return cordon_fail(error, "the name %s is taken; choose another, or run `cordon rm %s`",
                           name, name);

    g_auto(GStrv) entries = cordon_list_folder(workspace->dir, error);
    if (entries == NULL || !save_keepsakes(workspace, entries, error) ||
        !cordon_workspace_drop_machine(workspace, CORDON_VERDICT_INCOMPLETE, error))
        return FALSE;

    /* A conversation needs the old facts until the new ones are saved. */
    gboolean talked = cordon_workspace_has_keepsakes(workspace);
    for (char **entry = entries; *entry != NULL; entry++) {
        g_autofree char *path = cordon_workspace_path(workspace, *entry);

        if (!g_str_equal(*entry, "lock") && !is_keepsake(*entry) &&
            !(talked && g_str_equal(*entry, CORDON_WORKSPACE_FACTS)) &&
            !cordon_remove_tree(path, error))
            return FALSE;
    }
    return TRUE;
}

static CordonWorkspace *make_folder(const char *name, GError **error)
{
    g_autofree char *parent = cordon_dir_path(CORDON_DIR_STATE, "workspaces", NULL);

    if (!cordon_make_dir(parent, error))
        return NULL;
    for (int attempt = 0; attempt < NAMING_TRIES; attempt++) {
        g_autofree char *chosen = name != NULL ? g_strdup(name) : invent_name(attempt);
        g_autoptr(CordonWorkspace) workspace = workspace_new(chosen);

        if (mkdir(workspace->dir, 0700) == 0 || (errno == EEXIST && name != NULL))
            return g_steal_pointer(&workspace);
        if (errno != EEXIST)
            break;
    }
    cordon_fail_errno(error, "cannot make a workspace in %s", parent);
    return NULL;
}

CordonWorkspace *cordon_workspace_create(const char *name, const char *project, gboolean lasting,
                                         int *lock, GError **error)
{
    if (name != NULL && !cordon_workspace_check_name("name", name, error))
        return NULL;
    g_autoptr(CordonWorkspace) workspace = make_folder(name, error);
    cordon_autofd int held = workspace != NULL ? cordon_workspace_lock(workspace, error) : -1;

    if (held < 0)
        return NULL;
    workspace->project = g_strdup(project);
    workspace->lasting = lasting;
    if (!clear_for_reuse(workspace, error))
        return NULL;
    workspace->created = g_get_real_time();
    workspace->facts = json_pack("{so}", "host", cordon_host_stamp(workspace->dir));
    *lock = g_steal_fd(&held);
    return g_steal_pointer(&workspace);
}

static int compare_age(gconstpointer a, gconstpointer b)
{
    gint64 first = (*(CordonWorkspace *const *)a)->created,
           second = (*(CordonWorkspace *const *)b)->created;

    return (first > second) - (first < second);
}

/* @wanted sees only the folder, so that old records cost a new run next to nothing. */
static GPtrArray *list_where(const char *project, gboolean (*wanted)(const CordonWorkspace *))
{
    GPtrArray *list = g_ptr_array_new_with_free_func((GDestroyNotify)cordon_workspace_free);
    g_autofree char *parent = cordon_dir_path(CORDON_DIR_STATE, "workspaces", NULL);
    g_autoptr(GDir) dir = g_dir_open(parent, 0, NULL);
    const char *name;

    while (dir != NULL && (name = g_dir_read_name(dir)) != NULL) {
        g_autoptr(CordonWorkspace) unread = workspace_new(name);
        if (wanted != NULL && !wanted(unread))
            continue;

        g_autoptr(CordonWorkspace) workspace = cordon_workspace_load(name, NULL);
        if (workspace != NULL && (project == NULL || g_strcmp0(project, workspace->project) == 0))
            g_ptr_array_add(list, g_steal_pointer(&workspace));
    }
    g_ptr_array_sort(list, compare_age);
    return list;
}

GPtrArray *cordon_workspace_list(const char *project)
{
    return list_where(project, NULL);
}

static gboolean is_unapplied(const CordonWorkspace *workspace)
{
    return cordon_workspace_has_changes(workspace) ||
           (cordon_workspace_has(workspace, CORDON_MARK_USED) && !is_locked(workspace) &&
            !cordon_workspace_has(workspace, "machine/memory") &&
            cordon_workspace_check_here(workspace, NULL));
}

GPtrArray *cordon_workspace_list_unapplied(const char *project)
{
    return list_where(project, is_unapplied);
}

static gboolean may_have_changes(const CordonWorkspace *workspace)
{
    return cordon_workspace_has_changes(workspace) ||
           (cordon_workspace_has(workspace, CORDON_MARK_USED) &&
            !cordon_workspace_has(workspace, CORDON_MARK_COLLECTED) &&
            cordon_workspace_check_here(workspace, NULL));
}

CordonWorkspace *cordon_workspace_find(const char *name, const char *project, CordonFind how,
                                       GError **error)
{
    if (name != NULL)
        return cordon_workspace_load(name, error);

    g_autoptr(GPtrArray) list = cordon_workspace_list(project);
    g_autoptr(GString) names = g_string_new(NULL);
    guint n_pending = 0, found = 0;

    for (guint i = 0; i < list->len; i++) {
        const CordonWorkspace *workspace = list->pdata[i];
        if (may_have_changes(workspace)) {
            g_string_append_printf(names, "%s%s", n_pending++ > 0 ? ", " : "", workspace->name);
            found = i;
        }
    }
    if (n_pending == 1)
        return g_ptr_array_steal_index(list, found);
    if (n_pending > 1)
        cordon_fail(error, "several workspaces have changes to this project (%s); name one",
                    names->str);
    else if (how == CORDON_FIND_LATEST && list->len > 0)
        return g_ptr_array_steal_index(list, list->len - 1);
    else
        g_set_error(error, CORDON_ERROR, CORDON_ERROR_NOT_FOUND, "this project has no %s",
                    how == CORDON_FIND_LATEST ? "runs yet" : "pending changes");
    return NULL;
}

GHashTable *cordon_workspace_pins(GError **error)
{
    g_autoptr(GHashTable) pins =
        g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, NULL);
    g_autofree char *parent = cordon_dir_path(CORDON_DIR_STATE, "workspaces", NULL);
    g_auto(GStrv) names = cordon_list_folder(parent, error);

    for (char **name = names; name != NULL && *name != NULL; name++) {
        g_autoptr(CordonWorkspace) unread = workspace_new(*name);

        if (cordon_workspace_lacks(unread, CORDON_WORKSPACE_FACTS))
            continue;

        /* One that cannot be read may need any image, and its disk is of no use without it. */
        g_autoptr(CordonWorkspace) workspace = cordon_workspace_load(*name, error);
        if (workspace == NULL)
            return NULL;
        if (cordon_workspace_state(workspace) == CORDON_WORKSPACE_CLOSED &&
            !cordon_workspace_has_changes(workspace))
            continue;

        json_t *machine = json_object_get(workspace->facts, "machine");
        g_auto(GStrv) images = cordon_json_to_strv(json_object_get(machine, "images"));
        char *kernel = cordon_json_to_bytes(json_object_get(machine, "kernel"));
        if (kernel != NULL)
            g_hash_table_add(pins, kernel);
        for (gsize n = 0; images[n] != NULL; n++)
            g_hash_table_add(pins, g_strdup(images[n]));
    }
    return names != NULL ? g_steal_pointer(&pins) : NULL;
}
