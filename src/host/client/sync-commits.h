/* Carrying commits both ways between a project and a running workspace, once or as they come. */
#pragma once

#include "apply/apply.h"
#include "client/commits-in.h"

typedef struct CordonCommitSync CordonCommitSync;

typedef struct {
    GPtrArray *sent;         /* CordonSentRef */
    char *refused;           /* (nullable) why the user's commits stayed out */
    CordonApplied *received; /* (nullable) */
    gboolean as_shown; /* that is of a set that the user has seen, and the guest may have more */
} CordonCarried;

void cordon_carried_clear(CordonCarried *carried);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CordonCarried, cordon_carried_clear)

/* With @watch, all that it receives is one step for undo, until something else is applied. */
CordonCommitSync *cordon_commit_sync_new(const CordonSession *session, gboolean watch);
void cordon_commit_sync_free(CordonCommitSync *sync);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonCommitSync, cordon_commit_sync_free)

/* Whether there may be more to carry, either way. */
gboolean cordon_commit_sync_is_due(CordonCommitSync *sync);

/*
 * Call it once the files are synced, with @hold if some could not be. What was sent is in @carried
 * even if receiving fails.
 */
gboolean cordon_commit_sync_run(CordonCommitSync *sync, gboolean hold, CordonCarried *carried,
                                GError **error);
