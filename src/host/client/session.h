/*
 * A client's hold on a running workspace: the one way to use a VM.
 *
 * The supervisor owns the machine and only hands out streams. The work on them
 * is done here, in the caller's thread, and blocks. Calls that take a const
 * session may run in several threads at once.
 *
 * The process is the caller's: it ignores SIGPIPE, and sets a listener (base/notice.h) to hear
 * news.
 */
#pragma once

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
    const char *scratch; /* (nullable) an empty folder for the disk: cordon_workspace_lend_disk() */
} CordonSessionSpec;

/* Joins a workspace that is running, or waits for one that is starting. */
CordonSession *cordon_session_open(const char *name, GError **error);
/* The same without the wait, for a caller that has waited already or must not. */
CordonSession *cordon_session_open_now(const char *name, GError **error);
/* Ends the machine. Its disk goes only if it never held work, as with an internal session. */
gboolean cordon_session_close(CordonSession *session, GError **error);
/* Lets go. A disposable workspace that this session started and did not close is left interrupted.
 */
void cordon_session_free(CordonSession *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonSession, cordon_session_free)

CordonWorkspace *cordon_session_workspace(const CordonSession *session);
const CordonPolicy *cordon_session_policy(const CordonSession *session);
/*
 * Returns: the supervisor's view: "accelerator", "memory", "ended", "network" (its counters),
 * "placeholders" (NAME=VALUE for each secret).
 */
json_t *cordon_session_status(const CordonSession *session, GError **error);
/* Returns: a pipe that never blocks, with a byte for each new refusal that a rule would lift; or
 * -1. */
int cordon_session_bell(const CordonSession *session);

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
/* Sets "ended" and "status" in @result, as scripts read them. */
void cordon_exit_note(json_t *result, const CordonExit *exit);

/*
 * Closes, recording how the command ended. The disk goes or stays by @verdict. Returns: the
 * supervisor's last status.
 */
json_t *cordon_session_end(CordonSession *session, const CordonExit *exit, CordonVerdict verdict,
                           GError **error);

/* Returns: a blocking socket to a one-stream service of the guest (wire/), such as PUT, GET, LAYER
 * or DIAL. */
int cordon_session_service(const CordonSession *session, guint service, GError **error);
