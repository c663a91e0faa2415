/*
 * A command that runs in a guest. Pumps move its bytes; the caller's thread watches for everything
 * that can end it: its exit, a signal, a time-out, news from the supervisor. Once it has been asked
 * to end, the guest gets a few seconds at each step and no more.
 */
#pragma once

#include "base/message.h"
#include "client/session.h"
#include "pump/pump.h"

#include <poll.h>

typedef struct {
    CordonMessage streams;      /* those of the EXEC service, and the supervisor's reply */
    int line;                   /* on which the supervisor's news comes */
    CordonPump *in, *out, *err; /* set by whoever serves it; @in may be NULL */
    CordonExit exit;
    char *why; /* (nullable) the supervisor's reason for a halt */

    enum {
        CORDON_STEP_RUNNING,
        CORDON_STEP_ASKED,
        CORDON_STEP_KILLED,
        CORDON_STEP_ABANDONED
    } step;
    gint64 next_step; /* monotonic, or 0 */
    gboolean exited, out_done, err_done;
    guint interrupts;
} CordonRunning;

/* Takes @line and what is in @streams. */
CordonRunning *cordon_running_new(int line, CordonMessage *streams);
/* That kills the command, or leaves a kept session, unless another process has the streams too. */
void cordon_running_free(CordonRunning *running);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonRunning, cordon_running_free)

void cordon_running_set_timeout(CordonRunning *running, gint64 ms);
/* Acts on the "halt" (nullable) of a message from the supervisor. */
void cordon_running_halt(CordonRunning *running, const json_t *halt);

/* Whether it has neither exited nor been asked to; whether there is nothing left to wait for. */
gboolean cordon_running_is_at_work(const CordonRunning *running);
gboolean cordon_running_is_over(const CordonRunning *running);

enum {
    CORDON_RUNNING_OTHERS_MAX = 8
};

/* Waits for one thing to happen, to the command or to the caller's @others, or for @ms unless -1.
 */
gboolean cordon_running_wait(CordonRunning *running, struct pollfd *others, guint n_others, int ms,
                             GError **error);

/* Stops the pumps, which resets a terminal. Fails if some output could not be delivered. */
gboolean cordon_running_stop_pumps(CordonRunning *running, GError **error);
/* Drops them, and the command goes on. Returns: the marks on its terminal. */
guint32 cordon_running_let_go(CordonRunning *running);

void cordon_running_resize(const CordonRunning *running, guint16 rows, guint16 columns);
void cordon_running_signal(const CordonRunning *running, int number);
/* Sends the signal @number, and kills it if that does not end it. */
void cordon_running_cancel(CordonRunning *running, int number);
/* For a signal that cordon has got: some are passed on, and some cancel. */
void cordon_running_relay(CordonRunning *running, int number);
