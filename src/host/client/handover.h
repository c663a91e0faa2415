/*
 * Passing a run from one cordon process to another, which is how it is detached and attached. The
 * command's streams and the supervisor's line change hands, so the guest notices nothing, and the
 * process that has them when the command ends collects and closes as the first would have.
 */
#pragma once

#include "client/running.h"

/* The hidden command that takes a run which nobody is watching. */
#define CORDON_HANDOVER_COMMAND "keep-run"

/* What goes along with the run. */
typedef struct {
    int listener;  /* readable when another process wants the run; -1 until it is first detached */
    guint32 marks; /* those of the guest's terminal */
    int unseen;    /* a file of the output that nobody has seen, or -1 */
} CordonBaton;

#define CORDON_BATON_INIT \
    { \
        .listener = -1, .unseen = -1 \
    }
void cordon_baton_clear(CordonBaton *baton);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CordonBaton, cordon_baton_clear)

/*
 * Gives the run to the process that wants it; with @detach, to a new one in the background. The
 * command must be at work, with no pumps. Afterwards all three can only be freed; after a failure
 * they are as before.
 */
gboolean cordon_handover_give(CordonSession *session, CordonRunning *running, CordonBaton *baton,
                              gboolean detach, GError **error);

/* Takes the run @name. The code is CORDON_ERROR_NOT_FOUND if it is ending, or was never detached.
 */
CordonSession *cordon_handover_take(const char *name, CordonRunning **running, CordonBaton *baton,
                                    GError **error);
