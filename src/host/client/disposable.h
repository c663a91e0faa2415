/* What comes before and after the command of a disposable workspace. */
#pragma once

#include "changes/changes.h"
#include "client/session.h"

/* Gives a session just started what it takes over from earlier runs. If that fails, closes it. */
gboolean cordon_disposable_prepare(CordonSession *session, GError **error);

/*
 * Stands for the command where there was none: ends the guest's processes, and learns whether a
 * budget ran out meanwhile.
 */
gboolean cordon_disposable_halt(const CordonSession *session, CordonExit *exit, GError **error);

typedef struct {
    CordonChanges *changes; /* NULL if there was nothing to collect */
    json_t *network;        /* as in the session's status */
} CordonOutcome;

void cordon_outcome_clear(CordonOutcome *outcome);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CordonOutcome, cordon_outcome_clear)

/*
 * Collects and closes, and corrects @exit if a budget was spent. Returns: whether all went well. If
 * only part of the work was collected it fails and keeps the disk, but still fills @outcome.
 */
gboolean cordon_disposable_finish(CordonSession *session, CordonExit *exit, CordonOutcome *outcome,
                                  GError **error);

/* The same, but once all has been collected, @then may use the guest: nothing of that is kept. */
typedef gboolean (*CordonAfterFunc)(const CordonSession *session, gpointer data, GError **error);
gboolean cordon_disposable_finish_after(CordonSession *session, CordonExit *exit,
                                        CordonAfterFunc then, gpointer data, CordonOutcome *outcome,
                                        GError **error);

/* Adds to a failure of the run @name (NULL if it got none) how to get at a disk that was kept. */
void cordon_disposable_explain(const char *name, GError **error);
