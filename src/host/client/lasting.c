/*
 * A snapshot has the layout of a workspace: machine/ and base/, which must agree, since changes
 * are measured from the one against the other. Snapshot, rollback and fork are therefore the same
 * copy between two such folders. It is made under a temporary name and swapped in when whole.
 */
#include "client/lasting.h"

#include "base/error.h"
#include "base/file.h"
#include "base/notice.h"
#include "client/session-changes.h"
#include "client/session-private.h"
#include "client/standby.h"
#include "client/start-commands.h"
#include "control/control.h"
#include "project/pack.h"
#include "store/record.h"
#include "vm/vm.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    SEIZE_TRIES = 300,
    SEIZE_PAUSE_US = 100 * 1000
};

static json_t *ask_to_stop(const CordonWorkspace *workspace, gint64 wait_ms, GError **error)
{
    return cordon_control_call(
        workspace, json_pack("{ss sI}", "op", "stop", "wait_ms", (json_int_t)wait_ms), error);
}

gboolean cordon_lasting_stop(const CordonWorkspace *workspace, gint64 wait_ms, gboolean *saved,
                             GError **error)
{
    g_autoptr(json_t) status = ask_to_stop(workspace, wait_ms, error);

    *saved = cordon_json_bool(status, "saved");
    return status != NULL;
}

int cordon_lasting_seize(const CordonWorkspace *workspace, GError **error)
{
    /* A supervisor that is starting or ending holds the lock but does not listen. */
    for (int try = 0;
         try < SEIZE_TRIES && cordon_workspace_state(workspace) == CORDON_WORKSPACE_RUNNING;
         try++) {
        g_autoptr(json_t) status = ask_to_stop(workspace, 0, NULL);
        if (status == NULL)
            g_usleep(SEIZE_PAUSE_US);
    }
    return cordon_workspace_lock(workspace, error);
}

/* Copies @entry of the folder @from into @to, if it exists. */
static gboolean copy_entry(const char *from, const char *to, const char *entry, gboolean share,
                           GError **error)
{
    g_autofree char *source = g_build_filename(from, entry, NULL);
    g_autofree char *target = g_build_filename(to, entry, NULL);

    return cordon_copy_tree(source, target, share, error);
}

/* Everything but memory and disk. The marker is last, for it makes a fork real. */
static gboolean copy_rest(const char *from, const char *to, GError **error)
{
    return copy_entry(from, to, "base", FALSE, error) &&
           copy_entry(from, to, CORDON_PACK_CACHED, TRUE, error) &&
           copy_entry(from, to, CORDON_PACK_RUN, TRUE, error) &&
           copy_entry(from, to, CORDON_MARK_USED, FALSE, error) && cordon_sync_tree(to, error);
}

static gboolean copy_saved(const char *from, const char *to, GError **error)
{
    g_autofree char *source = g_build_filename(from, CORDON_MACHINE_DIR, NULL);
    g_autofree char *target = g_build_filename(to, CORDON_MACHINE_DIR, NULL);

    return cordon_make_dir(target, error) && cordon_vm_copy_saved(source, target, error) &&
           copy_rest(from, to, error);
}

static gboolean copy_running(const CordonWorkspace *workspace, const char *to, GError **error)
{
    g_autofree char *target = g_build_filename(to, CORDON_MACHINE_DIR, NULL);
    /* A base that live edits had advanced meanwhile would not be that of the saved machine. */
    cordon_autofd int lock = cordon_workspace_lock_changes(workspace, LOCK_SH, error);

    if (lock < 0 || !cordon_make_dir(target, error))
        return FALSE;
    g_autoptr(json_t) reply = cordon_control_call(
        workspace, json_pack("{ss so}", "op", "save", "folder", cordon_json_from_bytes(target)),
        error);
    return reply != NULL && copy_rest(workspace->dir, to, error);
}

static gboolean copy_workspace(const CordonWorkspace *workspace, const char *to, GError **error)
{
    g_autofree char *machine = cordon_workspace_path(workspace, CORDON_MACHINE_DIR);

    if (cordon_workspace_state(workspace) == CORDON_WORKSPACE_RUNNING)
        return copy_running(workspace, to, error);

    cordon_autofd int lock = cordon_workspace_lock(workspace, error);
    if (lock >= 0 && !cordon_vm_is_saved(machine))
        return cordon_fail(error, "%s has no saved memory to copy; run `cordon start %s` first",
                           workspace->name, workspace->name);
    return lock >= 0 && copy_saved(workspace->dir, to, error);
}

/* One client at a time works on a workspace's snapshots, in draft/. */
typedef struct {
    int lock;
    char *draft, *snapshot;
} Turn;

static void turn_clear(Turn *turn)
{
    if (turn->draft != NULL)
        cordon_remove_tree(turn->draft, NULL);
    cordon_close(&turn->lock);
    g_free(turn->draft);
    g_free(turn->snapshot);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Turn, turn_clear)

static gboolean take_turn(Turn *turn, const CordonWorkspace *workspace, const char *tag,
                          gboolean must_exist, GError **error)
{
    g_autofree char *lock = cordon_workspace_path(workspace, "snapshots.lock");
    g_autofree char *snapshots = cordon_workspace_path(workspace, "snapshots");
    g_autofree char *drafts = cordon_workspace_path(workspace, "drafts");

    if (!cordon_workspace_check_name("tag", tag, error) ||
        (turn->lock = cordon_lock(lock, LOCK_EX, error)) < 0)
        return FALSE;
    turn->snapshot = g_build_filename(snapshots, tag, NULL);
    if (must_exist && access(turn->snapshot, F_OK) < 0)
        return cordon_fail(error, "%s has no snapshot %s; `cordon snapshot %s` lists them",
                           workspace->name, tag, workspace->name);

    /* The supervisor may still be writing into the draft of a client that was killed. */
    cordon_remove_tree(drafts, NULL);
    turn->draft = g_strdup_printf("%s/%" G_GINT64_FORMAT, drafts, g_get_real_time());
    return cordon_make_dir(snapshots, error) && cordon_make_dir(turn->draft, error);
}

gboolean cordon_lasting_snapshot(const CordonWorkspace *workspace, const char *tag, GError **error)
{
    g_auto(Turn) turn = { .lock = -1 };

    return take_turn(&turn, workspace, tag, FALSE, error) &&
           copy_workspace(workspace, turn.draft, error) &&
           cordon_swap_in(turn.draft, turn.snapshot, error) &&
           cordon_record_add(workspace->dir, "snapshot", json_pack("{ss}", "tag", tag), error);
}

gboolean cordon_lasting_delete_snapshot(const CordonWorkspace *workspace, const char *tag,
                                        GError **error)
{
    g_auto(Turn) turn = { .lock = -1 };

    return take_turn(&turn, workspace, tag, TRUE, error) &&
           (rename(turn.snapshot, turn.draft) == 0 ||
            cordon_fail_errno(error, "cannot delete %s", turn.snapshot));
}

GStrv cordon_lasting_list_snapshots(const CordonWorkspace *workspace, GError **error)
{
    g_autofree char *snapshots = cordon_workspace_path(workspace, "snapshots");

    return cordon_list_folder(snapshots, error);
}

static gboolean swap_entry(const char *draft, const CordonWorkspace *workspace, const char *entry,
                           GError **error)
{
    g_autofree char *from = g_build_filename(draft, entry, NULL);
    g_autofree char *to = cordon_workspace_path(workspace, entry);

    return cordon_is_missing(from) || cordon_swap_in(from, to, error);
}

/* Booting changes the disk, so the memory is of use only with a copy of the disk as it is now. */
static gboolean keep_memory(const CordonWorkspace *workspace, GError **error)
{
    g_autofree char *machine = cordon_workspace_path(workspace, CORDON_MACHINE_DIR);
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *tag = g_date_time_format(now, "unresumed-%Y%m%d-%H%M%S");
    g_auto(Turn) turn = { .lock = -1 };

    if (!cordon_vm_is_saved(machine))
        return TRUE;
    if (!take_turn(&turn, workspace, tag, FALSE, error) ||
        !copy_saved(workspace->dir, turn.draft, error) ||
        !cordon_swap_in(turn.draft, turn.snapshot, error))
        return FALSE;
    cordon_tell("the memory of %s is kept as the snapshot %s", workspace->name, tag);
    return TRUE;
}

/* Unless @may_drop, the saved memory is the only copy, and is still wanted. */
static CordonSession *start_again(const CordonWorkspace *workspace, int lock, gboolean boot,
                                  gboolean may_drop, GError **error)
{
    g_autoptr(GError) failure = NULL;
    CordonSession *session =
        boot ? NULL : cordon_session_start_again(workspace->name, lock, FALSE, &failure);

    if (session != NULL)
        return session;
    if (failure != NULL && cordon_error_code(failure) != CORDON_ERROR_UNLOADABLE) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    if (failure != NULL)
        cordon_tell("%s", failure->message);
    return may_drop || keep_memory(workspace, error)
               ? cordon_session_start_again(workspace->name, lock, TRUE, error)
               : NULL;
}

/* @session is NULL after a failure. */
static gboolean revive(const CordonSession *session, GError **error)
{
    return session != NULL && (!session->booted || cordon_start_commands_run(session, error));
}

static CordonSession *resume(const char *name, gboolean boot, gboolean may_drop, GError **error)
{
    g_autoptr(CordonWorkspace) workspace = cordon_lasting_load(name, error);
    cordon_autofd int lock = workspace != NULL ? cordon_workspace_lock(workspace, error) : -1;

    g_autoptr(CordonSession) session =
        lock >= 0 ? start_again(workspace, lock, boot, may_drop, error) : NULL;

    return revive(session, error) ? g_steal_pointer(&session) : NULL;
}

CordonSession *cordon_session_resume(const char *name, gboolean boot, GError **error)
{
    return resume(name, boot, FALSE, error);
}

CordonSession *cordon_session_reboot(const char *name, GError **error)
{
    return resume(name, TRUE, TRUE, error);
}

static gboolean resume_copy(const CordonWorkspace *workspace, int lock, GError **error)
{
    g_autoptr(CordonSession) session = start_again(workspace, lock, FALSE, TRUE, error);

    return revive(session, error);
}

/* Or the project's newer files would flow straight back in. */
static gboolean end_live(const CordonWorkspace *workspace, GError **error)
{
    if (cordon_workspace_lacks(workspace, CORDON_MARK_LIVE))
        return TRUE;

    cordon_autofd int lock = cordon_workspace_lock_changes(workspace, LOCK_EX, error);
    if (lock < 0 || !cordon_workspace_mark(workspace, CORDON_MARK_LIVE, FALSE, error))
        return FALSE;
    cordon_tell("what %s applied live stays in the project, and it is no longer live",
                workspace->name);
    return TRUE;
}

gboolean cordon_lasting_rollback(const CordonWorkspace *workspace, const char *tag, GError **error)
{
    g_auto(Turn) turn = { .lock = -1 };
    g_autofree char *changes = cordon_workspace_path(workspace, "changes");

    if (!take_turn(&turn, workspace, tag, TRUE, error) ||
        !copy_saved(turn.snapshot, turn.draft, error) || !end_live(workspace, error))
        return FALSE;
    /* The base goes first: a new base under an old guest would show applied work as undone. */
    cordon_autofd int lock = cordon_lasting_seize(workspace, error);
    return lock >= 0 && swap_entry(turn.draft, workspace, "base", error) &&
           swap_entry(turn.draft, workspace, CORDON_MACHINE_DIR, error) &&
           cordon_remove_tree(changes, error) &&
           cordon_record_add(workspace->dir, "rollback", json_pack("{ss}", "tag", tag), error) &&
           resume_copy(workspace, lock, error);
}

static gboolean inherit(CordonWorkspace *child, const CordonWorkspace *parent, GError **error)
{
    g_autoptr(CordonPolicy) policy = cordon_policy_from_facts(parent->facts, error);

    if (policy == NULL)
        return FALSE;
    g_array_set_size(policy->publish, 0); /* the parent has those ports */
    json_object_update(child->facts, parent->facts);
    json_object_set_new(child->facts, "policy", cordon_policy_to_json(policy));
    /* That file is only ever replaced, so a link will do, and the CA's key is not read here. */
    return cordon_workspace_save(child, error) &&
           copy_entry(parent->dir, child->dir, CORDON_NETWORK_FILE, TRUE, error) &&
           cordon_record_add(child->dir, "start",
                             json_pack("{s[] so ss so}", "command", "project",
                                       cordon_json_from_bytes(child->project), "forked_from",
                                       parent->name, "policy", cordon_policy_describe(policy)),
                             error);
}

static gboolean copy_as(const CordonWorkspace *workspace, const char *name, gboolean run,
                        GError **error)
{
    if (!cordon_standby_check_name(name, error))
        return FALSE;
    cordon_autofd int lock = -1;
    g_autoptr(CordonWorkspace) child =
        cordon_workspace_create(name, workspace->project, TRUE, &lock, error);

    if (child == NULL)
        return FALSE;
    if (inherit(child, workspace, error) && copy_workspace(workspace, child->dir, error) &&
        (!run || resume_copy(child, lock, error)))
        return cordon_record_add(workspace->dir, "fork", json_pack("{ss}", "name", name), error);
    cordon_workspace_remove(child, CORDON_VERDICT_DROPPED, NULL);
    return FALSE;
}

gboolean cordon_lasting_fork(const CordonWorkspace *workspace, const char *name, GError **error)
{
    return copy_as(workspace, name, TRUE, error);
}

gboolean cordon_lasting_copy(const CordonWorkspace *workspace, const char *name, GError **error)
{
    return copy_as(workspace, name, FALSE, error);
}

CordonWorkspace *cordon_lasting_load(const char *name, GError **error)
{
    g_autoptr(CordonWorkspace) workspace = cordon_workspace_load(name, error);

    if (workspace != NULL &&
        (!workspace->lasting || !cordon_workspace_has(workspace, CORDON_MARK_USED))) {
        cordon_fail(error, "%s is not a lasting workspace; `cordon create` makes those", name);
        return NULL;
    }
    return g_steal_pointer(&workspace);
}
