#include "supervisor/states.h"

enum {
    S_STARTING = S_NEW | S_STANDBY | S_BOOTING | S_READY | S_AWAITED,
    S_ONLINE = S_WORKING | S_SAVING | S_STOPPING | S_ENDING,
    S_OFFLINE = S_HALTED | S_HALTED_SAVING | S_HALTED_ENDING,
    S_USED = S_ONLINE | S_OFFLINE | S_CLOSING,
    S_SERVING = S_IDLE | S_USED,
    S_LEAVING = S_STOPPING | S_ENDING | S_CLOSING | S_HALTED_ENDING,

    SAME = 0,
    END = S_OVER, /* whichever end_of() says */
};

#define RUN (1U << CORDON_KIND_RUN)
#define ERRAND (1U << CORDON_KIND_ERRAND)
#define CREATED (1U << CORDON_KIND_CREATED)
#define RESUMED (1U << CORDON_KIND_RESUMED)
#define SEALED (1U << CORDON_KIND_SEALED)
#define LASTING (CREATED | RESUMED)
#define NEW_DISK (RUN | ERRAND | CREATED)
#define ANY (~0U)

/* clang-format off */
const CordonTransition cordon_transitions[] = {
    /* event           in the states             of the kinds   action            next */

    /* Starting */
    { ON_BOOT,         S_NEW,                    ANY,           DO_BOOT,          S_BOOTING },
    { ON_READY,        S_BOOTING,                ANY,           DO_NOTHING,       S_READY },
    { ON_SETUP,        S_BOOTING,                ANY,           DO_CONFIGURE,     S_AWAITED },
    { ON_SETUP,        S_READY,                  ANY,           DO_CONFIGURE,     S_AWAITED,
      .then = ON_READY },
    { ON_READY,        S_AWAITED,                NEW_DISK,      DO_SERVE,         S_IDLE },
    { ON_READY,        S_AWAITED,                RESUMED,       DO_SERVE_AGAIN,   S_WORKING },
    { ON_READY,        S_AWAITED,                SEALED,        DO_SERVE,         S_WORKING },
    { ON_LATE,         S_BOOTING|S_AWAITED,      ANY,           DO_BLAME_BOOT,    END },

    /* Standing by */
    { ON_STAND_BY,     S_NEW,                    ANY,           DO_STAND_BY,      S_REHEARSING },
    { ON_REHEARSED,    S_REHEARSING,             ANY,           DO_SETTLE,        S_SETTLING },
    { ON_LATE,         S_SETTLING,               ANY,           DO_PAUSE,         S_STANDING_BY },
    { ON_LATE,         S_REHEARSING,             ANY,           DO_NOTHING,       END },
    { ON_LATE,         S_STANDING_BY,            ANY,           DO_NOTHING,       END },
    { ON_ADOPT,        S_STANDBY,                ANY,           DO_ADOPT,         S_READY },

    /* First use. The disk is marked before anything can be put on it. */
    { ON_SERVICE,      S_IDLE,                   RUN|CREATED,   DO_CLAIM_DISK,    S_WORKING,
      .then = ON_SERVICE },
    { ON_SERVICE,      S_IDLE,                   ERRAND,        DO_START_CLOCK,   S_WORKING,
      .then = ON_SERVICE },
    { ON_BUDGET,       S_IDLE,                   RUN|CREATED,   DO_CLAIM_DISK,    S_WORKING,
      .then = ON_BUDGET },
    { ON_BUDGET,       S_IDLE,                   ERRAND,        DO_START_CLOCK,   S_WORKING,
      .then = ON_BUDGET },

    /* Serving */
    { ON_SERVICE,      S_USED,                   ANY,           DO_OPEN_SERVICE,  SAME },
    { ON_STATUS,       S_SERVING|S_STANDBY,      ANY,           DO_STATUS,        SAME },
    { ON_PORT,         S_SERVING,                ANY,           DO_PORT,          SAME },
    { ON_JOIN,         S_SERVING,                ~SEALED,       DO_JOIN,          SAME },
    { ON_JOIN,         S_SERVING,                SEALED,        DO_REFUSE_JOIN,   SAME },
    { ON_TRAFFIC,      S_IDLE|S_ONLINE,          ~SEALED,       DO_ADMIT,         SAME },
    { ON_ALLOW,        S_IDLE|S_ONLINE,          ~SEALED,       DO_ALLOW,         SAME },
    { ON_ALLOW,        S_IDLE|S_ONLINE,          SEALED,        DO_REFUSE_ALLOW,  SAME },
    { ON_ALLOW,        S_OFFLINE|S_CLOSING,      ANY,           DO_REFUSE_ALLOW,  SAME },
    { ON_BELL,         S_SERVING,                ~SEALED,       DO_LEND_BELL,     SAME },
    { ON_HUSH,         S_SERVING,                ANY,           DO_HUSH,          SAME },
    { ON_REFUSAL,      S_SERVING,                ANY,           DO_TELL_CLIENT,   SAME },

    /* Saving a copy */
    { ON_SAVE,         S_WORKING,                LASTING,       DO_BEGIN_SAVE,    S_SAVING },
    { ON_SAVE,         S_HALTED,                 LASTING,       DO_BEGIN_SAVE,    S_HALTED_SAVING },
    { ON_SAVE,         S_WORKING|S_HALTED,       ~LASTING,      DO_REFUSE_SAVE,   SAME },
    { ON_SAVE,         S_IDLE|S_LEAVING,         ANY,           DO_REFUSE_SAVE,   SAME },
    { ON_SAVE,         S_SAVING|S_HALTED_SAVING, ANY,           DO_REFUSE_SAVE,   SAME },
    { ON_QUIESCED,     S_SAVING,                 ANY,           DO_COPY,          S_WORKING },
    { ON_QUIESCED,     S_HALTED_SAVING,          ANY,           DO_COPY,          S_HALTED },
    { ON_LATE,         S_SAVING,                 ANY,           DO_GIVE_UP_SAVE,  S_WORKING },
    { ON_LATE,         S_HALTED_SAVING,          ANY,           DO_GIVE_UP_SAVE,  S_HALTED },
    { ON_WAITER_GONE,  S_SAVING,                 ANY,           DO_GIVE_UP_SAVE,  S_WORKING },
    { ON_WAITER_GONE,  S_HALTED_SAVING,          ANY,           DO_GIVE_UP_SAVE,  S_HALTED },
    { ON_QUIESCED,     S_WORKING|S_HALTED,       ANY,           DO_RESUME,        SAME },

    /* Halting. The machine stays for a while, so that its work can be collected. */
    { ON_TIMEOUT,      S_WORKING,                ANY,           DO_HALT_TIMEOUT,  S_HALTED },
    { ON_TIMEOUT,      S_SAVING,                 ANY,           DO_HALT_TIMEOUT,  S_HALTED_SAVING },
    { ON_TIMEOUT,      S_STOPPING|S_ENDING,      ANY,           DO_HALT_TIMEOUT,  S_HALTED_ENDING },
    { ON_TIMEOUT,      S_CLOSING,                ANY,           DO_HALT_TIMEOUT,  SAME },
    { ON_BUDGET,       S_WORKING,                ANY,           DO_HALT_BUDGET,   S_HALTED },
    { ON_BUDGET,       S_SAVING,                 ANY,           DO_HALT_BUDGET,   S_HALTED_SAVING },
    { ON_BUDGET,       S_STOPPING|S_ENDING,      ANY,           DO_HALT_BUDGET,   S_HALTED_ENDING },
    { ON_BUDGET,       S_CLOSING,                ANY,           DO_HALT_BUDGET,   SAME },
    { ON_GRACE_OVER,   S_HALTED|S_HALTED_SAVING, ANY,           DO_STOP_HALTED,   S_HALTED_ENDING },

    /* Asked to end. Only the rows that lead to S_JUDGED or S_CLOSING can drop a used disk. */
    { ON_KILL,         S_SERVING|S_STANDBY,      ANY,           DO_KILL,          END },
    { ON_STOP,         S_IDLE|S_STANDBY,         ANY,           DO_KILL,          END },
    { ON_STOP,         S_ONLINE,                 ANY,           DO_STOP,          S_STOPPING },
    { ON_STOP,         S_OFFLINE,                ANY,           DO_STOP,          S_HALTED_ENDING },
    { ON_STOP,         S_CLOSING,                ANY,           DO_STOP,          SAME },
    { ON_CLOSE,        S_IDLE,                   ANY,           DO_CLOSE,         END },
    { ON_CLOSE,        S_USED,                   ANY,           DO_CLOSE,         S_JUDGED },
    { ON_LEAVE,        S_IDLE,                   ANY,           DO_KILL,          END },
    { ON_LEAVE,        S_USED,                   ERRAND,        DO_CLOSE,         S_JUDGED },
    { ON_LEAVE,        S_USED,                   RUN|SEALED,    DO_LEAVE,         S_CLOSING },
    { ON_LEAVE,        S_ONLINE,                 LASTING,       DO_LEAVE,         S_STOPPING },
    { ON_LEAVE,        S_OFFLINE,                LASTING,       DO_LEAVE,         S_HALTED_ENDING },

    /* Made to end. A lasting workspace outlives its owner, and is saved if its gateway dies. */
    { ON_SIGNAL,       S_STARTING|S_IDLE,        ANY,           DO_NOTHING,       END },
    { ON_SIGNAL,       S_WORKING|S_SAVING,       ANY,           DO_STOP_SOON,     S_ENDING },
    { ON_SIGNAL,       S_HALTED|S_HALTED_SAVING, ANY,           DO_STOP_SOON,     S_HALTED_ENDING },
    { ON_OWNER_GONE,   S_STARTING|S_IDLE,        ANY,           DO_NOTHING,       END },
    { ON_OWNER_GONE,   S_USED,                   ERRAND|SEALED, DO_NOTHING,       END },
    { ON_OWNER_GONE,   S_WORKING,                RUN,           DO_STOP_ORPHAN,   S_ENDING },
    { ON_OWNER_GONE,   S_HALTED,                 RUN,           DO_STOP_ORPHAN,   S_HALTED_ENDING },
    { ON_OWNER_GONE,   S_LEAVING,                RUN,           DO_STOP_ORPHAN,   SAME },
    { ON_GATEWAY_LOST, S_WORKING,                LASTING,       DO_STOP_OFFLINE,  S_ENDING },
    { ON_GATEWAY_LOST, S_SAVING,                 LASTING,       DO_STOP_OFFLINE,  S_STOPPING },
    { ON_GATEWAY_LOST, S_STOPPING|S_ENDING,      LASTING,       DO_CUT_NETWORK,   SAME },
    { ON_GATEWAY_LOST, S_ONLINE|S_CLOSING,       ~LASTING,      DO_BLAME_GATEWAY, END },
    { ON_GATEWAY_LOST, S_AWAITED|S_IDLE,         ANY,           DO_BLAME_GATEWAY, END },
    { ON_BUDGET,       S_AWAITED,                ANY,           DO_BLAME_GATEWAY, END },
    { ON_REFUSAL,      S_STARTING,               ANY,           DO_FAIL,          END },
    { ON_FAILURE,      S_STARTING|S_SERVING,     ANY,           DO_FAIL,          END },

    /* Ending, once the guest has synced its disk or has had its time */
    { ON_QUIESCED,     S_LEAVING,                ~LASTING,      DO_NOTHING,       END },
    { ON_QUIESCED,     S_LEAVING,                LASTING,       DO_HIBERNATE,     END,
      .otherwise = ON_UNSAVED },
    { ON_UNSAVED,      S_STOPPING,               ANY,           DO_CARRY_ON,      S_WORKING },
    { ON_UNSAVED,      S_ENDING|S_HALTED_ENDING, ANY,           DO_NOTHING,       END },
    { ON_WAITER_GONE,  S_STOPPING,               ANY,           DO_NOTHING,       S_ENDING },
    { ON_LATE,         S_LEAVING,                ANY,           DO_NOTHING,       END },
};
/* clang-format on */

const gsize cordon_n_transitions = G_N_ELEMENTS(cordon_transitions);

/* However it comes to an end, a disk that may hold work is kept unless a client has judged it. */
static CordonState end_of(CordonState state)
{
    if (state & S_STARTING)
        return S_UNSTARTED;
    if (state == S_IDLE)
        return S_UNUSED;
    return state == S_CLOSING ? S_JUDGED : S_KEPT;
}

static gboolean is_request(CordonEvent event)
{
    return event >= ON_BOOT;
}

const CordonTransition *cordon_transition_find(CordonState state, CordonKind kind,
                                               CordonEvent event)
{
    static const CordonTransition refusal = { .event = ON_UNKNOWN, .action = DO_REFUSE };

    for (gsize i = 0; i < cordon_n_transitions; i++) {
        const CordonTransition *row = &cordon_transitions[i];

        if (row->event == event && (row->states & state) && (row->kinds & 1U << kind))
            return row;
    }
    return is_request(event) ? &refusal : NULL;
}

CordonEvent cordon_transition_follow(const CordonTransition *row, gboolean succeeded,
                                     CordonState *state)
{
    if (!succeeded && row->otherwise != ON_NOTHING)
        return row->otherwise;
    if (!succeeded)
        return is_request(row->event) ? ON_REFUSAL : ON_FAILURE;
    if (row->next != SAME)
        *state = row->next == END ? end_of(*state) : (CordonState)row->next;
    return row->then;
}
