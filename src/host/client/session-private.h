/* What session.c offers to the rest of client/ alone. */
#pragma once

#include "base/message.h"
#include "client/secrets.h"
#include "client/session.h"
#include "control/kind.h"

struct CordonSession {
    CordonWorkspace *workspace;
    CordonPolicy *policy;
    int line;        /* to the supervisor, for as long as the session lasts */
    GPid supervisor; /* if this process started it and must wait for it; else 0 */
    CordonKind kind;
    int lock;        /* the workspace's, for a visit; else -1 */
    int pool;        /* cordon_standby_join()'s, or -1 */
    int patience;    /* seconds for which a service may be silent */
    gboolean booted; /* started again from its disk, and so without its processes */
    char *unwanted;  /* of a new workspace: what to delete if it does not start */
};

/* Returns: a session with no line yet. */
CordonSession *cordon_session_load(const char *name, GError **error);

/* Makes a workspace and starts it. @spec has its final name and its image. */
CordonSession *cordon_session_create(const CordonSessionSpec *spec, const CordonSecrets *secrets,
                                     GError **error);
/* Lets the supervisor that it started outlast it. A process that lives longer still reaps that. */
void cordon_session_disown(CordonSession *session);
/* Lets go of a session just created, and deletes what it made. */
void cordon_session_abandon(CordonSession *session);

/*
 * Starts the machine in @folder, from its memory or else its disk, with no network. It ends with
 * the session, and a @temporary folder is deleted then. @lock is the workspace's.
 */
CordonSession *cordon_session_start_sealed(const char *name, int lock, const char *folder,
                                           gboolean temporary, gboolean boot, GError **error);
/* Starts a lasting workspace whose lock the caller holds. With @boot, any memory is lost. */
CordonSession *cordon_session_start_again(const char *name, int lock, gboolean boot,
                                          GError **error);

/* Fills @reply with the service's streams. Returns: a line on which news of the workspace comes. */
int cordon_session_request(const CordonSession *session, guint service, CordonMessage *reply,
                           GError **error);
/* Makes reads and writes on @stream fail with EAGAIN after that long without progress. */
void cordon_stream_set_patience(int stream, int seconds);
