/*
 * The life of a supervisor, as data: its states, what can happen to it, and what it then does.
 * Nothing here has an effect, so the table in states.c is tested without a machine.
 */
#pragma once

#include "control/kind.h"

#include <glib.h>

/* One bit each, so that a row can name several. */
typedef enum {
    S_NEW = 1 << 0, /* no machine yet */

    /* A standby: a machine with no workspace. */
    S_REHEARSING = 1 << 1,
    S_SETTLING = 1 << 2, /* the guest writes back what the rehearsal left */
    S_STANDING_BY = 1 << 3,

    /* Serving needs both a guest that has booted and a "setup". */
    S_BOOTING = 1 << 4, /* neither */
    S_READY = 1 << 5,   /* the guest waits for the setup */
    S_AWAITED = 1 << 6, /* the setup waits for the guest */

    S_IDLE = 1 << 7, /* serving, from a new disk that nobody has used */

    /* Serving, from a disk that may hold work. */
    S_WORKING = 1 << 8,
    S_SAVING = 1 << 9,    /* the guest syncs its disk, to be copied */
    S_STOPPING = 1 << 10, /* ...to end; if it cannot be saved, a client is told and it carries on */
    S_ENDING = 1 << 11,   /* ...to end, with nobody to tell */
    S_CLOSING = 1 << 12,  /* ...to end, after its owner could not collect everything */

    /* The same after a time-out or a spent budget: there is no network, and no way back. */
    S_HALTED = 1 << 13,
    S_HALTED_SAVING = 1 << 14,
    S_HALTED_ENDING = 1 << 15,

    /* The ends, named for what becomes of the disk. */
    S_UNSTARTED = 1 << 16, /* a new one is deleted, and an old one left as it was */
    S_UNUSED = 1 << 17,    /* deleted */
    S_KEPT = 1 << 18,
    S_JUDGED = 1 << 19, /* deleted if the client's verdict lets it go, else kept */

    S_STANDBY = S_REHEARSING | S_SETTLING | S_STANDING_BY,
    S_OVER = S_UNSTARTED | S_UNUSED | S_KEPT | S_JUDGED,
} CordonState;

typedef enum {
    ON_NOTHING,

    /* Raised by the guest, the gateway, timers and signals. Of several, the first goes first. */
    ON_FAILURE, /* also of an action that no client asked for */
    ON_READY,
    ON_REHEARSED,
    ON_QUIESCED,
    ON_BUDGET,
    ON_GATEWAY_LOST,
    ON_TIMEOUT,
    ON_LATE, /* what this state waits for has not come */
    ON_GRACE_OVER,
    ON_SIGNAL,

    ON_TRAFFIC,     /* a lookup or connection of the guest's, or one to a published port */
    ON_WAITER_GONE, /* the client whose request is in progress */
    ON_OWNER_GONE,  /* the process that started or adopted this one */
    ON_UNSAVED,     /* hibernating failed */
    ON_REFUSAL,     /* a request failed */

    /* Requests. */
    ON_BOOT,
    ON_STAND_BY,
    ON_ADOPT,
    ON_SETUP,
    ON_JOIN,
    ON_STATUS,
    ON_SERVICE,
    ON_ALLOW, /* or "deny" */
    ON_BELL,
    ON_HUSH,
    ON_PORT,
    ON_SAVE,
    ON_STOP,
    ON_KILL,  /* "stop" with no time to wait */
    ON_CLOSE, /* with a verdict that lets the disk go */
    ON_LEAVE, /* "close" with any other */
    ON_UNKNOWN,
    CORDON_EVENTS
} CordonEvent;

/* main.c has the function of each. */
typedef enum {
    DO_NOTHING,
    DO_ADMIT, /* done by the source of the traffic, which cannot wait */

    DO_BOOT,
    DO_CONFIGURE,
    DO_SERVE,
    DO_SERVE_AGAIN,
    DO_BLAME_BOOT,

    DO_STAND_BY,
    DO_SETTLE,
    DO_PAUSE,
    DO_ADOPT,

    DO_JOIN,
    DO_STATUS,
    DO_CLAIM_DISK,
    DO_START_CLOCK,
    DO_OPEN_SERVICE,
    DO_ALLOW,
    DO_LEND_BELL,
    DO_HUSH,
    DO_PORT,
    DO_REFUSE,
    DO_REFUSE_JOIN,
    DO_REFUSE_ALLOW,
    DO_REFUSE_SAVE,
    DO_TELL_CLIENT,

    DO_BEGIN_SAVE,
    DO_COPY,
    DO_GIVE_UP_SAVE,
    DO_RESUME,

    DO_STOP,
    DO_STOP_ORPHAN,
    DO_STOP_SOON,
    DO_STOP_HALTED,
    DO_STOP_OFFLINE,
    DO_KILL,
    DO_CLOSE,
    DO_LEAVE,
    DO_HIBERNATE,
    DO_CARRY_ON,
    DO_HALT_BUDGET,
    DO_HALT_TIMEOUT,
    DO_CUT_NETWORK,
    DO_BLAME_GATEWAY,
    DO_FAIL,
    CORDON_ACTIONS
} CordonAction;

typedef struct {
    CordonEvent event;
    guint states, kinds; /* sets; a kind is the bit of that number */
    CordonAction action;
    guint next;            /* for cordon_transition_follow() */
    CordonEvent then;      /* happens next if the action succeeds */
    CordonEvent otherwise; /* and if it fails, in place of ON_REFUSAL or ON_FAILURE */
} CordonTransition;

/* At most one row fits any case. */
extern const CordonTransition cordon_transitions[];
extern const gsize cordon_n_transitions;

/* Returns: the row for this case. Without one a request gets DO_REFUSE, and all else NULL. */
const CordonTransition *cordon_transition_find(CordonState state, CordonKind kind,
                                               CordonEvent event);

/* Moves *@state on, unless the row's action failed. Returns: what happens next, or ON_NOTHING. */
CordonEvent cordon_transition_follow(const CordonTransition *row, gboolean succeeded,
                                     CordonState *state);
