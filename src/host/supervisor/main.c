/*
 * cordon-supervisor: one per workspace. It owns the machine, the channel and the gateway, all of
 * which die with it. It holds no key, and reads nothing that a guest says on a stream: it passes
 * the stream's descriptor to the client that asked.
 *
 * It is one state machine. Requests, what the guest and the gateway do, timers and signals are all
 * events; the table in states.c says which action each leads to, and this file carries that out.
 *
 * Descriptor 3 leads to the process that started it. That one sends "boot" and, once the project
 * is packed, "setup"; only then does the control socket open. A disposable workspace ends when
 * that line closes.
 */
#include "base/error.h"
#include "os/os.h"
#include "print/print.h"
#include "signals/signals.h"
#include "supervisor/finish.h"
#include "supervisor/ports.h"
#include "supervisor/serve.h"
#include "supervisor/standby.h"
#include "supervisor/start.h"
#include "supervisor/stop.h"

#include <fcntl.h>
#include <signal.h>

enum {
    OWNER_FD = 3
};

static gboolean do_nothing(const CordonTurn *turn G_GNUC_UNUSED)
{
    return TRUE;
}

static gboolean (*const actions[CORDON_ACTIONS])(const CordonTurn *turn) = {
    [DO_NOTHING] = do_nothing,
    [DO_BOOT] = cordon_do_boot,
    [DO_CONFIGURE] = cordon_do_configure,
    [DO_SERVE] = cordon_do_serve,
    [DO_SERVE_AGAIN] = cordon_do_serve_again,
    [DO_BLAME_BOOT] = cordon_do_blame_boot,
    [DO_STAND_BY] = cordon_do_stand_by,
    [DO_SETTLE] = cordon_do_settle,
    [DO_PAUSE] = cordon_do_pause,
    [DO_ADOPT] = cordon_do_adopt,
    [DO_JOIN] = cordon_do_join,
    [DO_STATUS] = cordon_do_status,
    [DO_CLAIM_DISK] = cordon_do_claim_disk,
    [DO_START_CLOCK] = cordon_do_start_clock,
    [DO_OPEN_SERVICE] = cordon_do_open_service,
    [DO_ALLOW] = cordon_do_allow,
    [DO_LEND_BELL] = cordon_do_lend_bell,
    [DO_HUSH] = cordon_do_hush,
    [DO_PORT] = cordon_do_port,
    [DO_REFUSE] = cordon_do_refuse,
    [DO_REFUSE_JOIN] = cordon_do_refuse_join,
    [DO_REFUSE_ALLOW] = cordon_do_refuse_allow,
    [DO_REFUSE_SAVE] = cordon_do_refuse_save,
    [DO_TELL_CLIENT] = cordon_do_tell_client,
    [DO_BEGIN_SAVE] = cordon_do_begin_save,
    [DO_COPY] = cordon_do_copy,
    [DO_GIVE_UP_SAVE] = cordon_do_give_up_save,
    [DO_RESUME] = cordon_do_resume,
    [DO_STOP] = cordon_do_stop,
    [DO_STOP_ORPHAN] = cordon_do_stop_orphan,
    [DO_STOP_SOON] = cordon_do_stop_soon,
    [DO_STOP_HALTED] = cordon_do_stop_halted,
    [DO_STOP_OFFLINE] = cordon_do_stop_offline,
    [DO_KILL] = cordon_do_kill,
    [DO_CLOSE] = cordon_do_close,
    [DO_LEAVE] = cordon_do_leave,
    [DO_HIBERNATE] = cordon_do_hibernate,
    [DO_CARRY_ON] = cordon_do_carry_on,
    [DO_HALT_BUDGET] = cordon_do_halt_budget,
    [DO_HALT_TIMEOUT] = cordon_do_halt_timeout,
    [DO_CUT_NETWORK] = cordon_do_cut_network,
    [DO_BLAME_GATEWAY] = cordon_do_blame_gateway,
    [DO_FAIL] = cordon_do_fail,
};

static void happen(CordonSupervisor *supervisor, CordonEvent event, CordonClient *client,
                   CordonMessage *request)
{
    g_autoptr(GError) cause = event == ON_FAILURE ? g_steal_pointer(&supervisor->trouble) : NULL;
    const CordonTransition *row;

    while ((row = cordon_transition_find(supervisor->state, supervisor->kind, event)) != NULL) {
        GError *error = NULL;
        gboolean done =
            actions[row->action](&(CordonTurn){ supervisor, client, request, cause, &error });

        event = cordon_transition_follow(row, done, &supervisor->state);
        g_clear_error(&cause);
        cause = error;
    }
}

static CordonEvent event_of(const json_t *request)
{
    static const char *const ops[CORDON_EVENTS] = {
        [ON_BOOT] = "boot",   [ON_STAND_BY] = "stand-by", [ON_ADOPT] = "adopt",
        [ON_SETUP] = "setup", [ON_JOIN] = "join",         [ON_STATUS] = "status",
        [ON_ALLOW] = "allow", [ON_SERVICE] = "service",   [ON_PORT] = "port",
        [ON_SAVE] = "save",   [ON_BELL] = "bell",         [ON_HUSH] = "hush",
    };
    const char *op = cordon_json_string(request, "op");
    gint64 verdict = cordon_json_int(request, "verdict");

    if (g_strcmp0(op, "deny") == 0)
        return ON_ALLOW;
    if (g_strcmp0(op, "stop") == 0)
        return cordon_json_int(request, "wait_ms") > 0 ? ON_STOP : ON_KILL;
    if (g_strcmp0(op, "close") == 0)
        return verdict == CORDON_VERDICT_COMPLETE || verdict == CORDON_VERDICT_DROPPED ? ON_CLOSE
                                                                                       : ON_LEAVE;
    for (CordonEvent event = ON_BOOT; op != NULL && event < CORDON_EVENTS; event++)
        if (g_strcmp0(op, ops[event]) == 0)
            return event;
    return ON_UNKNOWN;
}

static void lose_client(CordonSupervisor *supervisor, CordonClient *client)
{
    if (client == supervisor->waiting) {
        supervisor->waiting = NULL;
        happen(supervisor, ON_WAITER_GONE, NULL, NULL);
    }
    if (client == supervisor->owner) {
        supervisor->owner = NULL;
        happen(supervisor, ON_OWNER_GONE, NULL, NULL);
    }
    g_ptr_array_remove_fast(supervisor->clients, client);
}

/* Returns: whether any client had something to say. */
static gboolean hear_a_client(CordonSupervisor *supervisor)
{
    for (guint i = 0; i < supervisor->clients->len; i++) {
        CordonClient *client = supervisor->clients->pdata[i];
        g_auto(CordonMessage) request = { 0 };

        if (!client->readable)
            continue;
        client->readable = FALSE;
        if (cordon_message_receive(client->fd, &request, NULL))
            happen(supervisor, event_of(request.body), client, &request);
        else
            lose_client(supervisor, client);
        return TRUE;
    }
    return FALSE;
}

/* What has happened comes before what is asked, so that a request never meets a stale state. */
static void run(CordonSupervisor *supervisor)
{
    while (!(supervisor->state & S_OVER)) {
        CordonEvent event = cordon_supervisor_take_event(supervisor);

        if (event != ON_NOTHING)
            happen(supervisor, event, NULL, NULL);
        else if (!hear_a_client(supervisor))
            cordon_loop_iterate(supervisor->loop, -1);
    }
}

/* As at logout or shutdown. */
static void on_signal(void *data, unsigned events G_GNUC_UNUSED)
{
    int number = cordon_signals_next();

    if (number == SIGTERM || number == SIGINT || number == SIGHUP)
        cordon_supervisor_raise(data, ON_SIGNAL);
}

int main(void)
{
    static CordonSupervisor supervisor = { .state = S_NEW, .listener = -1, .lock = -1 };

    cordon_print_notices();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* Each connection takes several descriptors here and in the gateway, which inherits this. */
    cordon_os_allow_descriptors(RLIM_INFINITY);
    supervisor.loop = cordon_loop_new();
    if (supervisor.loop == NULL || fcntl(OWNER_FD, F_GETFD) < 0) {
        g_printerr("cordon-supervisor is started by cordon\n");
        return CORDON_EXIT_FAILURE;
    }
    supervisor.clients = g_ptr_array_new_with_free_func(cordon_client_free);
    supervisor.owner = cordon_supervisor_add_client(&supervisor, OWNER_FD);
    int signals = cordon_signals_catch(NULL);
    if (signals >= 0)
        supervisor.signal_watch =
            cordon_watch_new(supervisor.loop, signals, CORDON_READABLE, on_signal, &supervisor);
    run(&supervisor);
    cordon_supervisor_finish(&supervisor);
    return supervisor.failure != NULL ? CORDON_EXIT_FAILURE : 0;
}
