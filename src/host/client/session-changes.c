#include "client/session-changes.h"

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/notice.h"
#include "client/conversation.h"
#include "client/cutoff.h"
#include "client/guest-script.h"
#include "client/session-private.h"
#include "control/control.h"
#include "review/collect.h"
#include "store/record.h"
#include "vm/vm.h"
#include "wire/protocol.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    GLANCE_PATIENCE_S = 3,
    GLANCE_LIMIT_MS = 10 * 1000,
    LIVE_LIMIT_MS = 10 * 60 * 1000
};

int cordon_workspace_lock_changes(const CordonWorkspace *workspace, int operation, GError **error)
{
    g_autofree char *path = cordon_workspace_path(workspace, "collect.lock");

    return cordon_lock(path, operation, error);
}

static gboolean can_lock_changes(const CordonWorkspace *workspace, int operation)
{
    cordon_autofd int lock = cordon_workspace_lock_changes(workspace, operation | LOCK_NB, NULL);

    return lock >= 0;
}

typedef struct {
    CordonGuestScript script;
    CordonCutoff *cutoff;
    int stream; /* the cutoff's own hold on the latest one */
} Guest;

static void guest_clear(Guest *guest)
{
    g_clear_pointer(&guest->cutoff, cordon_cutoff_free);
    cordon_close(&guest->stream);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Guest, guest_clear)

static int open_stream(gpointer data, GError **error)
{
    Guest *guest = data;
    gint64 left_ms = (guest->script.deadline - g_get_monotonic_time()) / 1000;

    guest_clear(guest);
    guest->stream = cordon_session_service(guest->script.session, CORDON_SERVICE_COLLECT, error);
    if (guest->stream < 0)
        return -1;
    if (guest->script.deadline < G_MAXINT64)
        guest->cutoff =
            cordon_cutoff_new(guest->stream, (int)MAX(left_ms, 1), guest->script.cancel_fd);

    int stream = fcntl(guest->stream, F_DUPFD_CLOEXEC, 0);
    if (stream < 0)
        cordon_fail_errno(error, "cannot open a stream to the guest");
    return stream;
}

static gboolean run_git(const char *const *args, const int *fds, int *status, gpointer data,
                        GError **error)
{
    return cordon_guest_script_run(&((Guest *)data)->script, args, fds, status, error);
}

GStrv cordon_session_out_paths(const CordonPolicy *policy, const char *project, GError **error)
{
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();

    for (guint i = 0; project != NULL && i < policy->out->len; i++) {
        g_autofree char *full = g_canonicalize_filename(policy->out->pdata[i], project);
        const char *rest = g_str_has_prefix(full, project) ? full + strlen(project) : NULL;

        if (rest == NULL || (*rest != '/' && *rest != '\0')) {
            cordon_fail(error, "--out %s is outside the project", (char *)policy->out->pdata[i]);
            return NULL;
        }
        g_strv_builder_add(paths, rest + (*rest == '/'));
    }
    return g_strv_builder_end(paths);
}

/* The caller holds the change set's lock. @limit_ms may be 0, for none; @stamps is -1 unless live.
 */
static CordonChanges *collect(const CordonSession *session, int limit_ms, int cancel_fd, int stamps,
                              GError **error)
{
    const CordonWorkspace *workspace = session->workspace;
    g_auto(GStrv) out = cordon_session_out_paths(session->policy, workspace->project, error);
    g_autoptr(CordonBase) base = out != NULL ? cordon_base_load(workspace->dir, error) : NULL;
    cordon_autofd int caches = base != NULL ? cordon_caches_lock(LOCK_SH, error) : -1;
    gint64 deadline =
        limit_ms > 0 ? g_get_monotonic_time() + limit_ms * G_TIME_SPAN_MILLISECOND : G_MAXINT64;
    g_auto(Guest) guest = { { session, base, deadline, cancel_fd }, .stream = -1 };

    if (caches < 0)
        return NULL;

    /* What was cut short for the sake of time must not take the place of a whole set. */
    const CordonCollectOrder order = { .name = workspace->name,
                                       .project = workspace->project,
                                       .machine = workspace->created,
                                       .base = base,
                                       .out = (const char *const *)out,
                                       .last = session->kind == CORDON_KIND_SEALED,
                                       .whole_only = limit_ms > 0 && stamps < 0,
                                       .open = open_stream,
                                       .git = run_git,
                                       .data = &guest,
                                       .live = stamps >= 0,
                                       .stamps = stamps };
    CordonChanges *changes = cordon_collect(&order, error);
    if (changes == NULL && !order.live)
        cordon_control_explain(session->line, error);
    return changes;
}

CordonChanges *cordon_session_collect_within(const CordonSession *session, int ms, int cancel_fd,
                                             GError **error)
{
    cordon_autofd int lock = cordon_workspace_lock_changes(session->workspace, LOCK_EX, error);

    return lock >= 0 ? collect(session, ms, cancel_fd, -1, error) : NULL;
}

CordonChanges *cordon_session_collect_live(const CordonSession *session, int stamps, int cancel_fd,
                                           GError **error)
{
    return collect(session, LIVE_LIMIT_MS, cancel_fd, stamps, error);
}

CordonChanges *cordon_session_collect(const CordonSession *session, GError **error)
{
    return cordon_session_collect_within(session, 0, -1, error);
}

void cordon_workspace_explain_incomplete(const char *name, GError **error)
{
    g_autoptr(GError) cause = error != NULL ? g_steal_pointer(error) : NULL;

    if (cause != NULL)
        g_set_error(error, CORDON_ERROR, CORDON_ERROR_INCOMPLETE,
                    "%s. The disk of %s is kept: `cordon diff %s` tries again, `cordon cp` "
                    "fetches from it, and `cordon rm` drops it",
                    cause->message, name, name);
}

/* Takes @session, which may be NULL after a failure. */
static gboolean collect_and_leave(CordonSession *taken, GError **error)
{
    g_autoptr(CordonSession) session = taken;
    g_autoptr(CordonChanges) changes =
        session != NULL ? cordon_session_collect(session, error) : NULL;
    gboolean whole = changes != NULL &&
                     (changes->incomplete == NULL ||
                      cordon_fail_as(error, CORDON_ERROR_INCOMPLETE, "%s", changes->incomplete));

    return session != NULL &&
           (session->kind != CORDON_KIND_SEALED ||
            cordon_conversation_keep(session, whole ? error : NULL)) &&
           whole;
}

static gboolean copy_machine(const char *machine, const char *copy, GError **error)
{
    return cordon_remove_tree(copy, error) && cordon_make_dir(copy, error) &&
           cordon_vm_copy_saved(machine, copy, error);
}

/* Hibernated processes must not run, so they wake in a copy that is then thrown away. */
static CordonSession *wake(const CordonWorkspace *workspace, int lock, GError **error)
{
    g_autofree char *machine = cordon_workspace_path(workspace, CORDON_MACHINE_DIR);
    g_autofree char *copy = cordon_workspace_path(workspace, "machine/copy");
    CordonSession *session = NULL;

    if (!cordon_vm_is_saved(machine)) {
        cordon_tell("recovering the changes of %s from its disk", workspace->name);
        return cordon_session_start_sealed(workspace->name, lock, machine, FALSE, TRUE, error);
    }
    for (int boot = FALSE; session == NULL && boot <= TRUE; boot++) {
        if (!copy_machine(machine, copy, error))
            return NULL;
        session = cordon_session_start_sealed(workspace->name, lock, copy, TRUE, boot,
                                              boot ? error : NULL);
    }
    return session;
}

CordonSession *cordon_session_visit(const char *name, GError **error)
{
    g_autoptr(CordonWorkspace) workspace = cordon_workspace_load(name, error);

    if (workspace == NULL)
        return NULL;

    CordonWorkspaceState state = cordon_control_await(workspace);
    if (state == CORDON_WORKSPACE_RUNNING || state == CORDON_WORKSPACE_CLOSED)
        return cordon_session_open_now(name, error);

    cordon_autofd int lock = cordon_workspace_lock(workspace, error);
    CordonSession *session = lock >= 0 ? wake(workspace, lock, error) : NULL;
    if (session != NULL)
        session->lock = g_steal_fd(&lock);
    return session;
}

static gboolean refresh_running(const CordonWorkspace *workspace, GError **error)
{
    if (!cordon_workspace_lacks(workspace, CORDON_MARK_RESTORING))
        return TRUE;
    if (!can_lock_changes(workspace, LOCK_EX) && can_lock_changes(workspace, LOCK_SH)) {
        cordon_tell(
            "the changes of %s are open in another command, so newer ones are not collected",
            workspace->name);
        return TRUE;
    }
    return collect_and_leave(cordon_session_open_now(workspace->name, error), error);
}

static gboolean refresh_at_rest(const CordonWorkspace *workspace, GError **error)
{
    cordon_autofd int lock = cordon_workspace_lock(workspace, error);

    if (lock < 0)
        return FALSE;
    /* Another command may have closed it meanwhile, and booting would then make an empty disk. */
    if (cordon_workspace_lacks(workspace, CORDON_MARK_USED) ||
        !cordon_workspace_lacks(workspace, CORDON_MARK_RESTORING))
        return cordon_workspace_drop_machine(workspace, CORDON_VERDICT_INCOMPLETE, error);
    if (!collect_and_leave(wake(workspace, lock, error), error)) {
        cordon_workspace_explain_incomplete(workspace->name, error);
        return FALSE;
    }
    if (workspace->lasting)
        return cordon_workspace_mark(workspace, CORDON_MARK_COLLECTED, TRUE, error);
    cordon_record_add(workspace->dir, "recover", NULL, NULL);
    return cordon_workspace_drop_machine(workspace, CORDON_VERDICT_COMPLETE, error);
}

gboolean cordon_workspace_refresh(CordonWorkspace *workspace, GError **error)
{
    if (workspace->project == NULL || cordon_workspace_has(workspace, CORDON_MARK_COLLECTED))
        return TRUE;

    CordonWorkspaceState state = cordon_control_await(workspace);
    if (state == CORDON_WORKSPACE_CLOSED || cordon_workspace_has(workspace, CORDON_MARK_COLLECTED))
        return TRUE;
    cordon_close(&workspace->reading);
    return state == CORDON_WORKSPACE_RUNNING ? refresh_running(workspace, error)
                                             : refresh_at_rest(workspace, error);
}

static gboolean hold_changes(CordonWorkspace *workspace, GError **error)
{
    cordon_close(&workspace->reading);
    workspace->reading = cordon_workspace_lock_changes(workspace, LOCK_SH, error);
    return workspace->reading >= 0;
}

static gboolean refresh_and_hold(CordonWorkspace *workspace, GError **error)
{
    gboolean whole = cordon_workspace_refresh(workspace, error);

    return hold_changes(workspace, whole ? error : NULL) && whole;
}

gboolean cordon_workspace_refresh_to_show(CordonWorkspace *workspace, GError **error)
{
    gboolean whole = refresh_and_hold(workspace, error);

    return (!cordon_workspace_has_changes(workspace) ||
            cordon_workspace_mark(workspace, CORDON_MARK_SHOWN, TRUE, whole ? error : NULL)) &&
           whole;
}

gboolean cordon_workspace_shown_is_stale(const CordonWorkspace *workspace)
{
    CordonWorkspaceState state = cordon_workspace_state(workspace);

    return cordon_workspace_has(workspace, CORDON_MARK_SHOWN) &&
           !cordon_workspace_has(workspace, CORDON_MARK_COLLECTED) &&
           (state == CORDON_WORKSPACE_RUNNING || state == CORDON_WORKSPACE_STOPPED);
}

gboolean cordon_workspace_refresh_unshown(CordonWorkspace *workspace, GError **error)
{
    return cordon_workspace_shown_is_stale(workspace) ? hold_changes(workspace, error)
                                                      : refresh_and_hold(workspace, error);
}

gboolean cordon_workspace_refresh_to_apply(CordonWorkspace *workspace, GError **error)
{
    if (cordon_workspace_shown_is_stale(workspace))
        cordon_tell(
            "applying the changes as they were last shown; `cordon diff %s` finds any newer ones",
            workspace->name);
    return cordon_workspace_refresh_unshown(workspace, error);
}

void cordon_workspace_glance(const CordonWorkspace *workspace)
{
    if (!workspace->lasting || workspace->project == NULL)
        return;
    /* Locked first, or a change set could be shown between the look and its replacement. */
    cordon_autofd int lock = cordon_workspace_lock_changes(workspace, LOCK_EX | LOCK_NB, NULL);
    if (lock < 0 || !cordon_workspace_lacks(workspace, CORDON_MARK_SHOWN))
        return;

    g_autoptr(CordonSession) session = cordon_session_open_now(workspace->name, NULL);
    if (session == NULL)
        return;
    session->patience = GLANCE_PATIENCE_S;
    g_autoptr(CordonChanges) changes G_GNUC_UNUSED =
        collect(session, GLANCE_LIMIT_MS, -1, -1, NULL);
}
