/*
 * A client's hold on a running workspace: the one way to use a VM.
 *
 * The supervisor owns the machine and only hands out streams. The work on them
 * is done here, in the caller's thread, and blocks. Calls that take a const
 * session may run in several threads at once.
 */
#pragma once

#include "changes/changes.h"
#include "image/image.h"
#include "policy/policy.h"
#include "store/workspace.h"

typedef struct CordonSession CordonSession;

typedef struct {
    const CordonPolicy *policy; /* machine, files, grants and budgets */
    const char *name;           /* NULL for the policy's, or an invented one */
    const char *project;        /* the project's root; NULL for a VM without one */
    gboolean lasting;           /* outlives this process */
    gboolean internal;          /* cordon's own errand: says nothing, leaves no folder behind */
    const CordonImage *image;   /* with its layers; NULL for what the policy names */
    const char *const *env;     /* NAME=VALUE for every command; stored, so no secrets */
    json_t *login;     /* for the gateway (messages/gateway.h); NULL if the guest gets none */
    const char *agent; /* (nullable) whose conversation is to be kept... */
    const char *const *conversation; /* ...in these globs of the guest's home */
} CordonSessionSpec;

/* Makes a workspace and starts it. A disposable one dies with this process. */
CordonSession *cordon_session_start(const CordonSessionSpec *spec, GError **error);
/* Joins a workspace that is running. */
CordonSession *cordon_session_open(const char *name, GError **error);
/*
 * Starts a stopped workspace again from its memory. If QEMU will not load that, or with @boot, the
 * memory is kept as a snapshot and the workspace boots from its disk.
 */
CordonSession *cordon_session_resume(const char *name, gboolean boot, GError **error);

/* To read its files: joins a running workspace, or starts another's disk with no network. */
CordonSession *cordon_session_visit(const char *name, GError **error);

/* Ends the machine. Its disk goes only if it never held work, as with an internal session. */
gboolean cordon_session_close(CordonSession *session, GError **error);
/* Lets go. A disposable workspace that this session started and did not close is left interrupted.
 */
void cordon_session_free(CordonSession *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonSession, cordon_session_free)

CordonWorkspace *cordon_session_workspace(const CordonSession *session);
const CordonPolicy *cordon_session_policy(const CordonSession *session);
/* Returns: the supervisor's view: "accelerator", "memory", "ended", "network" (its counters). */
json_t *cordon_session_status(const CordonSession *session, GError **error);

typedef struct {
    const char *const *argv; /* NULL or empty for the user's shell */
    const char *const *env;  /* NAME=VALUE, over the workspace's */
    const char *cwd;         /* NULL for the project, or the home folder without one */
    gboolean root;
    gboolean last;     /* when it exits, kill everything else in the guest */
    gboolean keep;     /* interact only: the terminal session that survives detaching */
    gint64 timeout_ms; /* 0 for none */
    int cancel_fd;     /* if above 0, the command is killed once this is readable */
} CordonExec;

typedef enum {
    CORDON_END_EXIT,
    CORDON_END_SIGNAL,
    CORDON_END_TIMEOUT,
    CORDON_END_BUDGET,
    CORDON_END_CANCELLED, /* by cancel_fd, a closed terminal or a signal to cordon */
    CORDON_END_DETACHED,
} CordonEnd;

typedef struct {
    CordonEnd end;
    int status;         /* what cordon should exit with */
    gboolean hung;      /* it had to be killed, and the guest never said that it was */
    gboolean untouched; /* with .last: nothing was written to the project */
} CordonExit;

const char *cordon_end_name(CordonEnd end);

/*
 * Closes, recording how the command ended. The disk goes or stays by @verdict. Returns: the
 * supervisor's last status.
 */
json_t *cordon_session_end(CordonSession *session, const CordonExit *exit, CordonVerdict verdict,
                           GError **error);

/*
 * The exec calls return FALSE only when cordon or the machine failed; how the
 * command fared is in @exit.
 */

/* Runs a command on @fds (stdin, stdout, stderr; -1 for none), which stay open. */
gboolean cordon_session_exec(const CordonSession *session, const CordonExec *exec, const int fds[3],
                             CordonExit *exit, GError **error);
/* Runs it on this process's own stdio or terminal, and passes signals on. */
gboolean cordon_session_interact(const CordonSession *session, const CordonExec *exec,
                                 CordonExit *exit, GError **error);

typedef struct {
    CordonExit exit;
    GBytes *out, *err;  /* followed by a NUL that is not counted */
    gboolean truncated; /* more than the limit came; the rest was dropped */
} CordonCapture;

void cordon_capture_clear(CordonCapture *capture);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CordonCapture, cordon_capture_clear)

/* Runs it with @input (may be NULL) and keeps up to @limit bytes of each output. */
gboolean cordon_session_capture(const CordonSession *session, const CordonExec *exec, GBytes *input,
                                gsize limit, CordonCapture *capture, GError **error);

/* Returns: a blocking socket to a one-stream service of the guest (wire/), such as PUT, GET, LAYER
 * or DIAL. */
int cordon_session_service(const CordonSession *session, guint service, GError **error);

/* Replaces the workspace's change set with what differs in the guest now, and returns it. */
CordonChanges *cordon_session_collect(const CordonSession *session, GError **error);
/* The same, but it fails after @ms, or once @cancel_fd is readable. */
CordonChanges *cordon_session_collect_within(const CordonSession *session, int ms, int cancel_fd,
                                             GError **error);

/*
 * Brings changes/ up to date, for commands that are about to read it: collects
 * from a running workspace, and from the disk of a stopped or interrupted one
 * in a VM with no grants. Does nothing for a closed one. It succeeds only if the set is complete,
 * and an interrupted workspace is then closed.
 */
gboolean cordon_workspace_refresh(CordonWorkspace *workspace, GError **error);

/*
 * What the user reviews must be what is applied, even while the guest works on. Commands that
 * show changes call the first; apply calls the second, which refreshes only what was not shown.
 * After either, even if it fails, the change set stays as it is until @workspace is freed.
 */
gboolean cordon_workspace_refresh_to_show(CordonWorkspace *workspace, GError **error);
gboolean cordon_workspace_refresh_to_apply(CordonWorkspace *workspace, GError **error);

/* Whether the guest may have worked on since the pending set was shown. */
gboolean cordon_workspace_shown_is_stale(const CordonWorkspace *workspace);

/* Turns the reason why work is still only on the disk of @name into the whole message. */
void cordon_workspace_explain_incomplete(const char *name, GError **error);

/* For listings: refreshes a running lasting workspace, if that is quick and nobody is reviewing it.
 */
void cordon_workspace_glance(const CordonWorkspace *workspace);
