/* --live: edits flow between a running workspace and its project as they happen. */
#pragma once

#include "client/session.h"

typedef struct CordonLive CordonLive;

typedef struct {
    /* Sets of paths, since the tally was last taken. */
    GHashTable *applied; /* to the project */
    GHashTable *merged;  /* those of them that the user had edited too */
    GHashTable *sent;    /* to the guest */
    /* As things stand. */
    GHashTable *held, *conflicts;
    char *trouble;  /* (nullable) why edits are not flowing; not escaped */
    gboolean ended; /* by an undo or a rollback */
} CordonLiveTally;

void cordon_live_tally_free(CordonLiveTally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonLiveTally, cordon_live_tally_free)

/* Fails if a workspace that is started with @policy could not be live. */
gboolean cordon_live_check(const CordonPolicy *policy, GError **error);

/* Claims the project of the running workspace @name. Nothing flows yet. */
CordonLive *cordon_live_new(const char *name, GError **error);
void cordon_live_free(CordonLive *live);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonLive, cordon_live_free)

/*
 * Waits for edits on either side, and carries them. It returns early, with nothing half done,
 * once @cancel_fd is readable. Returns: FALSE if the workspace has stopped or is no longer live.
 */
gboolean cordon_live_step(CordonLive *live, int cancel_fd);

/* Takes such steps in a thread, which keeps its notices until it is stopped. */
gboolean cordon_live_start(CordonLive *live, GError **error);
void cordon_live_stop(CordonLive *live);
/* Applies the last edits of a guest that has ended its work. */
void cordon_live_flush(CordonLive *live);

/* Not while the thread runs. */
CordonLiveTally *cordon_live_take_tally(CordonLive *live);
