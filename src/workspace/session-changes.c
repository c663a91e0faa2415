/* Changes out of a guest: running, stopped or dead. */
#include "workspace/session-private.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "review/collect.h"
#include "vm/vm.h"
#include "wire/protocol.h"
#include "wire/service.h"
#include "workspace/control.h"
#include "workspace/cutoff.h"
#include "workspace/record.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    GIT_PATIENCE_FACTOR = 10, /* packing commits is silent for long */
    GLANCE_PATIENCE_S = 3,
    GLANCE_LIMIT_MS = 10 * 1000,
    CHUNK = 64 * 1024
};

#define MARK_SHOWN "changes/shown"

/* Shared by those who are reading the change set, and exclusive to whoever replaces it. */
static int lock_changes(const CordonWorkspace *workspace, int operation, GError **error)
{
    g_autofree char *path = cordon_workspace_path(workspace, "collect.lock");

    return cordon_lock(path, operation, error);
}

static gboolean can_lock_changes(const CordonWorkspace *workspace, int operation)
{
    cordon_autofd int lock = lock_changes(workspace, operation | LOCK_NB, NULL);

    return lock >= 0;
}

typedef struct {
    int from, to;
    guint64 limit;
} Copy;

/* Closing the pipe early stops git, so a guest cannot fill the host's disk. */
static gpointer copy_bounded(gpointer data)
{
    Copy *copy = data;
    g_autofree char *buffer = g_malloc(CHUNK);
    gssize got;

    while ((got = cordon_read_full(copy->from, buffer, CHUNK)) > 0 && (guint64)got <= copy->limit &&
           cordon_write_all(copy->to, buffer, (gsize)got))
        copy->limit -= (guint64)got;
    cordon_close(&copy->from);
    return got == 0 ? copy : NULL;
}

/* What bounds the guest's git, which the guest can replace. */
typedef struct {
    const CordonSession *session;
    gint64 deadline;
    int cancel_fd;
} GitBounds;

static gboolean run_git(const char *const *args, GBytes *input, int output, guint64 limit,
                        gpointer data, GError **error)
{
    const GitBounds *bounds = data;
    gint64 left_ms = (bounds->deadline - g_get_monotonic_time()) / 1000;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    cordon_autofd int source = -1;
    CordonExit exit;
    int through[2];

    g_strv_builder_add(builder, "git");
    g_strv_builder_addv(builder, (const char **)args);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    if ((input != NULL && (source = cordon_memory_file(g_bytes_get_data(input, NULL),
                                                       g_bytes_get_size(input))) < 0) ||
        pipe2(through, O_CLOEXEC) < 0)
        return cordon_fail_errno(error, "cannot run git in the guest");

    Copy copy = { through[0], output, limit };
    GThread *copier = g_thread_new("git", copy_bounded, &copy);
    gint64 patience_ms = (gint64)bounds->session->patience * 1000 * GIT_PATIENCE_FACTOR;
    CordonExec exec = { .argv = (const char *const *)argv,
                        .timeout_ms = CLAMP(left_ms, 1, patience_ms),
                        .cancel_fd = bounds->cancel_fd };
    gboolean ran = cordon_session_exec(bounds->session, &exec, (int[]){ source, through[1], -1 },
                                       &exit, error);
    close(through[1]);
    gboolean copied = g_thread_join(copier) != NULL;

    if (ran && !copied)
        return cordon_fail(error, "the output of git %s in the guest is too large to keep",
                           args[0]);
    return ran &&
           (exit.status == 0 ||
            cordon_fail(error, "git %s in the guest ended with status %d", args[0], exit.status));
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

/* The caller holds the change set's lock. @limit_ms may be 0, for none. */
static CordonChanges *collect(const CordonSession *session, int limit_ms, int cancel_fd,
                              GError **error)
{
    const CordonWorkspace *workspace = session->workspace;
    g_auto(GStrv) out = cordon_session_out_paths(session->policy, workspace->project, error);
    g_autoptr(CordonBase) base = out != NULL ? cordon_base_load(workspace->dir, error) : NULL;
    cordon_autofd int stream =
        base != NULL ? cordon_session_service(session, CORDON_SERVICE_COLLECT, error) : -1;

    if (stream < 0)
        return NULL;
    g_autoptr(CordonCutoff) cutoff G_GNUC_UNUSED =
        limit_ms > 0 ? cordon_cutoff_new(stream, limit_ms, cancel_fd) : NULL;
    GitBounds bounds = { session,
                         limit_ms > 0 ? g_get_monotonic_time() + limit_ms * G_TIME_SPAN_MILLISECOND
                                      : G_MAXINT64,
                         cancel_fd };
    CordonCollection collection = { .name = workspace->name,
                                    .project = workspace->project,
                                    .base = base,
                                    .out = (const char *const *)out,
                                    .last = session->sealed,
                                    .git = run_git,
                                    .git_data = &bounds };
    CordonChanges *changes = cordon_collect(&collection, stream, error);

    if (changes == NULL)
        cordon_control_explain(session->line, error);
    return changes;
}

CordonChanges *cordon_session_collect_within(const CordonSession *session, int ms, int cancel_fd,
                                             GError **error)
{
    cordon_autofd int lock = lock_changes(session->workspace, LOCK_EX, error);

    return lock >= 0 ? collect(session, ms, cancel_fd, error) : NULL;
}

CordonChanges *cordon_session_collect(const CordonSession *session, GError **error)
{
    return cordon_session_collect_within(session, 0, -1, error);
}

/* Takes @session, which may be NULL after a failure. */
static gboolean collect_and_leave(CordonSession *taken, GError **error)
{
    g_autoptr(CordonSession) session = taken;
    g_autoptr(CordonChanges) changes =
        session != NULL ? cordon_session_collect(session, error) : NULL;

    return changes != NULL;
}

/* Hibernated processes must not run, so they wake in a copy that is then thrown away. */
static gboolean collect_stopped(const CordonWorkspace *workspace, int lock, GError **error)
{
    g_autofree char *machine = cordon_workspace_path(workspace, CORDON_MACHINE_DIR);
    g_autofree char *copy = cordon_workspace_path(workspace, "machine/copy");
    gboolean saved = cordon_vm_is_saved(machine);

    if (saved && (!cordon_remove_tree(copy, error) || !cordon_make_dir(copy, error) ||
                  !cordon_vm_copy_saved(machine, copy, error)))
        return FALSE;
    if (!saved)
        cordon_say("recovering the changes of %s from its disk", workspace->name);
    return collect_and_leave(
        cordon_session_start_sealed(workspace->name, lock, saved ? copy : machine, saved, error),
        error);
}

gboolean cordon_workspace_refresh(CordonWorkspace *workspace, GError **error)
{
    CordonWorkspaceState state = cordon_workspace_state(workspace);

    if (state == CORDON_WORKSPACE_CLOSED || workspace->project == NULL ||
        cordon_workspace_has(workspace, CORDON_MARK_COLLECTED))
        return TRUE;
    if (cordon_workspace_has(workspace, CORDON_MARK_RESTORING))
        return state == CORDON_WORKSPACE_RUNNING || cordon_workspace_drop_machine(workspace, error);
    cordon_close(&workspace->reading);
    if (state == CORDON_WORKSPACE_RUNNING && !can_lock_changes(workspace, LOCK_EX) &&
        can_lock_changes(workspace, LOCK_SH)) {
        cordon_say("the changes of %s are open in another command, so newer ones are not collected",
                   workspace->name);
        return TRUE;
    }
    if (state == CORDON_WORKSPACE_RUNNING)
        return collect_and_leave(cordon_session_open(workspace->name, error), error);

    cordon_autofd int lock = cordon_workspace_lock(workspace, error);
    if (lock < 0 || !collect_stopped(workspace, lock, error))
        return FALSE;
    if (workspace->lasting)
        return cordon_workspace_mark(workspace, CORDON_MARK_COLLECTED, TRUE, error);
    cordon_record_add(workspace->dir, "recover", NULL, NULL);
    return cordon_workspace_drop_machine(workspace, error);
}

static gboolean hold_changes(CordonWorkspace *workspace, GError **error)
{
    cordon_close(&workspace->reading);
    workspace->reading = lock_changes(workspace, LOCK_SH, error);
    return workspace->reading >= 0;
}

gboolean cordon_workspace_refresh_to_show(CordonWorkspace *workspace, GError **error)
{
    return cordon_workspace_refresh(workspace, error) && hold_changes(workspace, error) &&
           (!cordon_workspace_has_changes(workspace) ||
            cordon_workspace_mark(workspace, MARK_SHOWN, TRUE, error));
}

gboolean cordon_workspace_refresh_to_apply(CordonWorkspace *workspace, GError **error)
{
    if (!cordon_workspace_has(workspace, MARK_SHOWN) ||
        cordon_workspace_state(workspace) == CORDON_WORKSPACE_INTERRUPTED)
        return cordon_workspace_refresh(workspace, error) && hold_changes(workspace, error);
    if (cordon_workspace_state(workspace) == CORDON_WORKSPACE_RUNNING)
        cordon_say(
            "applying the changes as they were last shown; `cordon diff %s` finds any newer ones",
            workspace->name);
    return hold_changes(workspace, error);
}

void cordon_workspace_glance(const CordonWorkspace *workspace)
{
    if (!workspace->lasting || workspace->project == NULL)
        return;
    /* Locked first, or a change set could be shown between the look and its replacement. */
    cordon_autofd int lock = lock_changes(workspace, LOCK_EX | LOCK_NB, NULL);
    if (lock < 0 || cordon_workspace_has(workspace, MARK_SHOWN))
        return;

    g_autoptr(CordonSession) session = cordon_session_open(workspace->name, NULL);
    if (session == NULL)
        return;
    session->patience = GLANCE_PATIENCE_S;
    g_autoptr(CordonChanges) changes G_GNUC_UNUSED = collect(session, GLANCE_LIMIT_MS, -1, NULL);
}
