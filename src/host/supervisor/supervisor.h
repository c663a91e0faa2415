/*
 * What a supervisor holds, and what its actions share. Callbacks of the event loop change no state:
 * they raise events here, and main.c puts each through the table.
 */
#pragma once

#include "base/error.h"
#include "base/message.h"
#include "store/workspace.h"
#include "supervisor/network.h"
#include "supervisor/states.h"
#include "vm/channel.h"
#include "vm/vm.h"

typedef struct CordonStandby CordonStandby;

typedef struct {
    int fd;
    CordonWatch *watch;
    gboolean readable; /* it has a request, or has gone */
} CordonClient;

typedef struct {
    CordonKind kind;
    CordonState state; /* changed only by cordon_transition_follow() */
    guint32 raised;    /* the set of events that have not been through the table */
    GError *trouble;   /* the cause of a raised ON_FAILURE */

    CordonLoop *loop;
    int listener, lock;
    CordonWatch *listener_watch, *vm_watch, *network_watch, *signal_watch;
    CordonTimer *patience; /* raises ON_LATE */
    CordonTimer *deadline; /* raises ON_TIMEOUT, and after a halt ON_GRACE_OVER */

    GPtrArray *clients;
    CordonClient *owner;   /* the process that started or adopted this one */
    CordonClient *waiting; /* for the one slow request in progress: setup, save, stop or close */
    char *save_to;

    char *folder;   /* the machine's */
    char *unwanted; /* what goes with a disk that holds nothing of the user's; may be NULL */
    CordonAccel accel;
    CordonVmStart started;
    CordonVm *vm;
    CordonChannel *channel;
    CordonNetwork *network; /* a sealed machine has none */
    CordonStandby *standby;

    /* From the setup on. */
    CordonWorkspace *workspace;
    CordonPolicy *policy;
    GPtrArray *ports;    /* the host's listeners */
    json_t *environment; /* what the network wants every command to have */

    /* What the record and the clients are told of the end. */
    json_t *halt;       /* {"end", "why"} */
    const char *reason; /* unless it was merely stopped */
    char *failure;
    CordonErrorCode failure_code;
    json_t *status;        /* the command's */
    CordonVerdict verdict; /* on the disk */
} CordonSupervisor;

/* All that an action is given. One that returns FALSE has set @error, and the state stays. */
typedef struct {
    CordonSupervisor *supervisor;
    CordonClient *client; /* with @request, if a request set this off */
    CordonMessage *request;
    const GError *cause; /* of ON_FAILURE, ON_REFUSAL and ON_UNSAVED */
    GError **error;
} CordonTurn;

void cordon_supervisor_raise(CordonSupervisor *supervisor, CordonEvent event);
/* Raises ON_FAILURE. Takes @cause; the first one counts. */
void cordon_supervisor_raise_failure(CordonSupervisor *supervisor, GError *cause);
/* Returns: the first event that is raised, which no longer is; or ON_NOTHING. */
CordonEvent cordon_supervisor_take_event(CordonSupervisor *supervisor);
/* Puts ON_TRAFFIC to the table. */
gboolean cordon_supervisor_admits(const CordonSupervisor *supervisor);

/* Each replaces the timer that it sets. With 0 there is none. */
void cordon_supervisor_set_patience(CordonSupervisor *supervisor, guint64 ms);
void cordon_supervisor_set_grace(CordonSupervisor *supervisor, guint64 ms);
void cordon_supervisor_start_clock(CordonSupervisor *supervisor);

/* Takes @fd. */
CordonClient *cordon_supervisor_add_client(CordonSupervisor *supervisor, int fd);
/* Starts to take clients from the listener. */
void cordon_supervisor_accept_clients(CordonSupervisor *supervisor);
void cordon_supervisor_close_listener(CordonSupervisor *supervisor);
void cordon_client_free(gpointer client);
/* Takes @body. @client may be NULL. */
void cordon_client_reply(CordonClient *client, json_t *body);
void cordon_client_refuse(CordonClient *client, CordonErrorCode code, const char *why);

/* Ends the gateway. Its summary remains. */
void cordon_supervisor_cut_network(CordonSupervisor *supervisor);
json_t *cordon_supervisor_status(const CordonSupervisor *supervisor);
gboolean cordon_supervisor_save_policy(const CordonSupervisor *supervisor, GError **error);
