/*
 * The project is listed under the rules it first went in by and today's `hide`, and compared with
 * the workspace's base. Each edit is merged with the guest's version and written through the
 * guest's mount. Only then does the base advance, so an edit never comes back as a change of the
 * guest's, and a sync that is cut short can simply be run again. A conflict changes neither the
 * guest nor the base.
 */
#include "client/sync.h"

#include <sys/file.h>
#include <sys/stat.h>

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "changes/spelling.h"
#include "client/guest-side.h"
#include "client/transfer.h"
#include "discover/project.h"
#include "project/base-store.h"
#include "project/later.h"
#include "project/visit.h"
#include "project/watch.h"
#include "review/merge.h"
#include "store/record.h"

#define BATCH 128             /* paths whose three versions are held at once */
#define BATCH_SIZE (32 << 20) /* or fewer, once the host's versions come to this */

#define MERGE_SIZE_MAX (1 << 20) /* how far the guest's version may outgrow the others */

struct CordonSync {
    const CordonSession *session;
    CordonWatcher *watcher;
    CordonInventory *inventory; /* of the last run */
    guint32 flags;              /* CORDON_TREE_SETTLED, if live */
};

typedef struct {
    const char *path;
    CordonContent base, host;
    CordonGuestVersion guest;
} Edit;

typedef struct {
    CordonSync *sync;
    CordonBase *base;
    CordonSynced *synced;
    GPtrArray *paths;          /* that may have been edited */
    CordonGuestWrites *writes; /* around those; NULL until one has been */
    CordonSpeller *speller;    /* while edits are sent */
} Pass;

static void edit_free(gpointer data)
{
    Edit *edit = data;

    cordon_content_clear(&edit->base);
    cordon_content_clear(&edit->host);
    cordon_content_clear(&edit->guest.content);
    g_free(edit);
}

static gsize size_of(const CordonContent *content)
{
    return content->bytes ? g_bytes_get_size(content->bytes) : 0;
}

/* Writing a file replaces a folder in its place, and a file in the place of one of its folders. */
static gboolean is_obstructed(const Pass *pass, const Edit *edit)
{
    return cordon_guest_wrote_above(pass->writes, edit->path) ||
           (edit->guest.content.mode == 0 && cordon_guest_wrote_within(pass->writes, edit->path));
}

static gboolean must_wait(const Pass *pass, const Edit *edit)
{
    const CordonContent *guest = &edit->guest.content;

    return (pass->sync->flags & CORDON_TREE_SETTLED) &&
           ((!cordon_content_equal(guest, &edit->base) &&
             !cordon_content_equal(guest, &edit->host)) ||
            cordon_worktree_is_busy(pass->sync->inventory->root, edit->path));
}

static gboolean settle(Pass *pass, const Edit *edit, int stream, GError **error)
{
    const CordonContent *guest = &edit->guest.content;
    g_auto(CordonContent) result = { 0 };
    CordonMerge outcome = CORDON_MERGE_IMPOSSIBLE;

    if (!edit->guest.too_large && !must_wait(pass, edit) &&
        (edit->host.mode == 0 || !is_obstructed(pass, edit)) &&
        !cordon_review_merge(&edit->base, &edit->host, guest, &outcome, &result, error))
        return FALSE;
    if (outcome != CORDON_MERGE_CLEAN) {
        g_ptr_array_add(pass->synced->conflicts, g_strdup(edit->path));
        return TRUE;
    }
    if (!cordon_content_equal(&result, guest)) {
        if (!cordon_put(stream, edit->path, &result, error))
            return FALSE;
        g_ptr_array_add(cordon_content_equal(&result, &edit->host) ? pass->synced->updated
                                                                   : pass->synced->merged,
                        g_strdup(edit->path));
    }
    if (result.mode == 0)
        cordon_guest_writes_forget(pass->writes, edit->path);
    return cordon_base_set(pass->base, edit->path, cordon_mode_simplify(edit->host.mode),
                           edit->host.bytes, error);
}

static gboolean read_guest(Pass *pass, const GPtrArray *batch, GError **error)
{
    const CordonSession *session = pass->sync->session;
    g_autoptr(GPtrArray) versions = g_ptr_array_new();

    for (guint i = 0; i < batch->len; i++) {
        Edit *edit = batch->pdata[i];

        edit->guest.path = edit->path;
        edit->guest.limit = MAX(size_of(&edit->base), size_of(&edit->host)) + MERGE_SIZE_MAX;
        g_ptr_array_add(versions, &edit->guest);
    }
    if (pass->writes == NULL)
        pass->writes = cordon_guest_writes_fetch(session, pass->paths, error);
    return pass->writes != NULL &&
           cordon_guest_versions_fetch(session, versions, pass->sync->flags, error);
}

static gboolean send_batch(Pass *pass, GPtrArray *batch, GError **error)
{
    /* Opened first, so that a live guest can tell which files it has edited since they were read.
     */
    cordon_autofd int stream =
        cordon_transfer_open(pass->sync->session, CORDON_SERVICE_PUT,
                             &(CordonTreeRequest){ .flags = pass->sync->flags }, error);

    if (stream < 0 || !read_guest(pass, batch, error))
        return FALSE;
    for (guint i = 0; i < batch->len; i++) {
        if (!settle(pass, batch->pdata[i], stream, error))
            return FALSE;
    }
    g_ptr_array_set_size(batch, 0);
    return cordon_put_end(stream, error) && cordon_base_save(pass->base, error);
}

/* A file whose name has changed in letter case may still open by the old one. */
static gboolean is_gone(const Pass *pass, const char *path)
{
    return cordon_worktree_mode(pass->sync->inventory->root, path) == 0 ||
           cordon_speller_is_alias(pass->speller, path);
}

static gboolean read_host(const Pass *pass, const char *path, CordonContent *content,
                          GError **error)
{
    if (!cordon_speller_is_alias(pass->speller, path) &&
        !cordon_worktree_read(pass->sync->inventory->root, path, content, error))
        return FALSE;
    if (content->bytes == NULL)
        content->mode = 0;
    return TRUE;
}

static gboolean read_sides(const Pass *pass, Edit *edit, GError **error)
{
    CordonBaseFile file;

    if (!read_host(pass, edit->path, &edit->host, error))
        return FALSE;
    if (!cordon_base_lookup(pass->base, CORDON_BASE_CURRENT, edit->path, &file))
        return TRUE;
    edit->base = (CordonContent){ file.mode, cordon_base_read(pass->base, CORDON_BASE_CURRENT,
                                                              edit->path, error) };
    return edit->base.bytes != NULL;
}

/* Adds the paths that are gone from the host. One that is merely left out now is not touched. */
static void add_removed(const Pass *pass, GPtrArray *paths)
{
    const CordonInventory *inventory = pass->sync->inventory;
    g_autoptr(GHashTable) listed = cordon_inventory_by_path(inventory);
    g_autoptr(GPtrArray) known = cordon_base_list(pass->base, CORDON_BASE_CURRENT, "");

    for (guint i = 0; i < known->len; i++) {
        const CordonEntry *entry = g_hash_table_lookup(listed, known->pdata[i]);

        if (entry != NULL ? S_ISDIR(entry->stamp.mode) : is_gone(pass, known->pdata[i]))
            g_ptr_array_add(paths, g_strdup(known->pdata[i]));
    }
}

static void add_touched(const Pass *pass, GPtrArray *paths)
{
    const GPtrArray *entries = pass->sync->inventory->entries;

    for (guint i = 0; i < entries->len; i++) {
        const CordonEntry *entry = entries->pdata[i];

        if (!S_ISDIR(entry->stamp.mode) &&
            !cordon_base_is_unchanged(pass->base, entry->path, &entry->stamp))
            g_ptr_array_add(paths, g_strdup(entry->path));
    }
}

static gboolean send_edits(Pass *pass, GError **error)
{
    GPtrArray *paths = pass->paths;
    g_autoptr(GPtrArray) batch = g_ptr_array_new_with_free_func(edit_free);
    g_autoptr(CordonSpeller) speller = cordon_speller_new(pass->sync->inventory->root);

    pass->speller = speller;
    cordon_later_announce(pass->sync->inventory, pass->base);
    /* Removals go first, to make room. */
    add_removed(pass, paths);
    guint removed = paths->len;
    gsize held = 0;

    add_touched(pass, paths);
    for (guint i = 0; i < paths->len; i++) {
        Edit *edit = g_new0(Edit, 1);

        edit->path = paths->pdata[i];
        g_ptr_array_add(batch, edit);
        if (!read_sides(pass, edit, error))
            return FALSE;
        /* A file that appeared since the inventory has not been judged fit to go in. */
        if (cordon_content_equal(&edit->base, &edit->host) ||
            (i < removed && edit->host.mode != 0) ||
            !cordon_inventory_admits(pass->sync->inventory, edit->path, edit->host.bytes))
            g_ptr_array_set_size(batch, (gint)batch->len - 1);
        else
            held += size_of(&edit->host);
        if (batch->len < BATCH && held < BATCH_SIZE)
            continue;
        if (!send_batch(pass, batch, error))
            return FALSE;
        held = 0;
    }
    return batch->len == 0 || send_batch(pass, batch, error);
}

/* A live guest mirrors the work tree whatever it holds, and is sent no commits. */
static gboolean send_unless_visiting(Pass *pass, GError **error)
{
    const CordonWorkspace *workspace = cordon_session_workspace(pass->sync->session);
    g_autoptr(GError) failure = NULL;

    if (pass->sync->flags & CORDON_TREE_SETTLED)
        return send_edits(pass, error);

    g_autoptr(CordonProject) project = cordon_project_open(workspace->project, error);
    if (project == NULL)
        return FALSE;
    if (cordon_visit_check(project, workspace->name, pass->base, &failure))
        return send_edits(pass, error);
    if (cordon_error_code(failure) != CORDON_ERROR_REFUSED) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    }
    pass->synced->refused = g_strdup(failure->message);
    return TRUE;
}

void cordon_synced_free(CordonSynced *synced)
{
    g_free(synced->refused);
    g_ptr_array_unref(synced->updated);
    g_ptr_array_unref(synced->merged);
    g_ptr_array_unref(synced->conflicts);
    g_free(synced);
}

CordonSynced *cordon_sync_run(CordonSync *sync, GError **error)
{
    const CordonWorkspace *workspace = cordon_session_workspace(sync->session);
    g_autofree char *lock_file = cordon_workspace_path(workspace, "collect.lock");
    g_autoptr(CordonPolicy) policy =
        cordon_later_policy(cordon_session_policy(sync->session), error);
    cordon_autofd int lock = policy ? cordon_lock(lock_file, LOCK_EX, error) : -1;
    cordon_autofd int caches = lock >= 0 ? cordon_caches_lock(LOCK_SH, error) : -1;
    g_autoptr(CordonBase) base = caches >= 0 ? cordon_base_load(workspace->dir, error) : NULL;
    g_autoptr(CordonSynced) synced = g_new(CordonSynced, 1);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    Pass pass = { sync, base, synced, paths, NULL };

    *synced = (CordonSynced){ g_ptr_array_new_with_free_func(g_free),
                              g_ptr_array_new_with_free_func(g_free),
                              g_ptr_array_new_with_free_func(g_free) };
    g_clear_pointer(&sync->inventory, cordon_inventory_free);
    if (base != NULL)
        sync->inventory = cordon_inventory_of_project(workspace->project, policy, error);
    if (sync->inventory != NULL)
        cordon_later_screen(sync->inventory, base);
    gboolean ok = sync->inventory != NULL &&
                  cordon_base_update_boundary(workspace->dir, sync->inventory, error) &&
                  send_unless_visiting(&pass, error);

    g_clear_pointer(&pass.writes, cordon_guest_writes_free);
    if (!ok)
        return NULL;
    g_ptr_array_sort(synced->updated, cordon_path_compare);
    g_ptr_array_sort(synced->merged, cordon_path_compare);
    g_ptr_array_sort(synced->conflicts, cordon_path_compare);
    guint count = synced->updated->len + synced->merged->len;

    if (count > 0)
        cordon_record_add(workspace->dir, "sync", json_pack("{si}", "count", count), NULL);
    return g_steal_pointer(&synced);
}

gboolean cordon_sync_wait(CordonSync *sync, gboolean (*is_due)(gpointer data), gpointer data)
{
    const CordonWorkspace *workspace = cordon_session_workspace(sync->session);

    if (sync->watcher == NULL)
        sync->watcher = cordon_watcher_new();
    gboolean changed = cordon_watcher_cover(sync->watcher, sync->inventory);

    while (cordon_workspace_state(workspace) == CORDON_WORKSPACE_RUNNING) {
        if (changed)
            return TRUE;
        changed = cordon_watcher_wait(sync->watcher) || is_due(data);
    }
    return FALSE;
}

CordonSync *cordon_sync_new(const CordonSession *session, GError **error)
{
    const CordonWorkspace *workspace = cordon_session_workspace(session);

    if (workspace->project == NULL || cordon_session_policy(session)->from != NULL) {
        cordon_fail(error, "%s was not made from your work tree; use `cordon cp`", workspace->name);
        return NULL;
    }
    CordonSync *sync = g_new0(CordonSync, 1);

    sync->session = session;
    return sync;
}

void cordon_sync_make_live(CordonSync *sync)
{
    sync->flags = CORDON_TREE_SETTLED;
}

const CordonInventory *cordon_sync_inventory(const CordonSync *sync)
{
    return sync->inventory;
}

void cordon_sync_free(CordonSync *sync)
{
    g_clear_pointer(&sync->watcher, cordon_watcher_free);
    g_clear_pointer(&sync->inventory, cordon_inventory_free);
    g_free(sync);
}
