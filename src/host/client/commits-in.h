/* Bringing the user's new commits, branches and tags into a running workspace. */
#pragma once

#include "client/session.h"
#include "messages/streams.h"

typedef struct {
    char *name; /* in full, or "HEAD" */
    char *id;
    CordonFollow follow;
    char *aside;  /* (nullable) if it did not move: the name that the guest has it under */
    char *branch; /* (nullable) for HEAD: the branch that it is on */
} CordonSentRef;

/*
 * Call it once the files are synced, with @hold if some could not be. Returns: an array of
 * CordonSentRef. If the commits must stay out, the error is CORDON_ERROR_REFUSED.
 */
GPtrArray *cordon_commits_send(const CordonSession *session, gboolean hold, GError **error);
