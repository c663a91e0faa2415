/* Shared by the files of cordon-supervisor, and by nothing else. */
#pragma once

#include "base/message.h"
#include "store/workspace.h"
#include "supervisor/network.h"
#include "vm/channel.h"
#include "vm/vm.h"

typedef struct CordonSupervisor CordonSupervisor;
typedef struct CordonStandby CordonStandby;

typedef struct {
    CordonSupervisor *supervisor;
    int fd;
    CordonWatch *watch;
} CordonClient;

struct CordonSupervisor {
    CordonLoop *loop;
    GPtrArray *clients;
    CordonClient *owner; /* the process that started this one */
    int listener, lock;
    CordonWatch *listener_watch, *vm_watch, *network_watch, *signal_watch;

    CordonStandby *standby;     /* until it is adopted */
    CordonWorkspace *workspace; /* from setup on */
    CordonPolicy *policy;
    CordonNetwork *network; /* NULL when sealed or halted */
    GPtrArray *ports;       /* the host's listeners */
    json_t *environment;    /* what the network wants every command to have */
    json_t *last_summary;   /* of a network that is gone */

    char *folder;    /* the machine's */
    char *unwanted;  /* deleted on exit; forgotten once the disk may hold work */
    gboolean sealed; /* started only to collect: no network, no record */
    gboolean internal;
    gboolean serving; /* the guest has been set up */
    gboolean used;
    CordonAccel accel;
    CordonVmStart started;
    CordonVm *vm;
    CordonChannel *channel;

    /* The one slow request in progress: setup, save or stop. */
    CordonClient *waiting;
    CordonTimer *patience;
    char *save_to;
    gboolean stopping;

    CordonTimer *deadline; /* for --timeout, and then for the grace after a halt */
    json_t *halt;

    /* Set once, when it is time to exit. */
    const char *ended;
    char *failure;
    int failure_code;
    json_t *status;        /* the command's, for the record */
    CordonVerdict verdict; /* on the disk, from the owner */
    gboolean closing;
};

/* Returns FALSE to have @error sent; else it has replied, or will through supervisor->waiting. */
typedef gboolean (*CordonRequestHandler)(CordonClient *client, CordonMessage *request,
                                         GError **error);

/* supervisor.c */
/* Takes @body. @client may be NULL. */
void cordon_supervisor_reply(CordonClient *client, json_t *body);
void cordon_supervisor_refuse(CordonClient *client, const char *why);
json_t *cordon_supervisor_status(CordonSupervisor *supervisor);
void cordon_supervisor_on_connection(void *data, unsigned events);
/* These two only end the loop, so the caller's state stays valid. The first call counts. */
void cordon_supervisor_end(CordonSupervisor *supervisor, const char *reason);
void cordon_supervisor_fail(CordonSupervisor *supervisor, const char *why);
/* Replaces *@timer with one of @ms, or with none if that is 0. */
void cordon_supervisor_set_timer(CordonSupervisor *supervisor, CordonTimer **timer, guint64 ms,
                                 CordonTimerFunc func);

/* supervisor-start.c */
gboolean cordon_supervisor_boot(CordonClient *client, CordonMessage *request, GError **error);
gboolean cordon_supervisor_setup(CordonClient *client, CordonMessage *request, GError **error);

/* supervisor-standby.c */
gboolean cordon_supervisor_stand_by(CordonClient *client, CordonMessage *request, GError **error);
gboolean cordon_supervisor_adopt(CordonClient *client, CordonMessage *request, GError **error);
/* Takes the standby, if this is one, out of the list of workspaces. */
void cordon_supervisor_leave_standby(CordonSupervisor *supervisor);

/* supervisor-ports.c */
gboolean cordon_supervisor_open_ports(CordonSupervisor *supervisor, GError **error);
gboolean cordon_supervisor_port(CordonClient *client, CordonMessage *request, GError **error);

/* supervisor-stop.c */
gboolean cordon_supervisor_save(CordonClient *client, CordonMessage *request, GError **error);
gboolean cordon_supervisor_stop(CordonClient *client, CordonMessage *request, GError **error);
gboolean cordon_supervisor_close(CordonClient *client, CordonMessage *request, GError **error);
void cordon_supervisor_on_quiesced(void *data);
void cordon_supervisor_on_network_end(void *data, unsigned events);
void cordon_supervisor_on_signal(void *data, unsigned events);
void cordon_supervisor_on_owner_gone(CordonSupervisor *supervisor);
void cordon_supervisor_start_clock(CordonSupervisor *supervisor);
void cordon_supervisor_cut_network(CordonSupervisor *supervisor);
