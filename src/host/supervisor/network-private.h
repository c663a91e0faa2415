/* Shared by network.c, which keeps the gateway, and network-guest.c, which serves the guest. */
#pragma once

#include "messages/from-gateway.h"
#include "store/record.h"
#include "supervisor/network.h"

#include <pthread.h>

/* Never freed: a thread may still be waiting for a name server when the process ends. */
struct CordonNetwork {
    /* Fixed once configured. */
    int control; /* to the gateway */
    int end_fd, bell[2];
    char *name, *folder;
    json_t *routes;   /* see client/secrets.h */
    json_t *identity; /* the gateway's "ready" */

    /* The owner's alone. */
    GPid gateway; /* 0 once it has been reaped */
    pthread_t reader;
    gboolean reading;
    gboolean silent; /* it has failed to send its totals */

    GMutex lock; /* over the rest */
    GCond changed;
    CordonPolicy *policy;
    CordonRecord *record; /* NULL once stopped */
    json_t *summary;
    guint64 connections; /* open now */
    guint64 totals_seen;
    char *end_reason;
    gboolean over_budget, stopping, gateway_gone;
};

/* Starts a thread that takes no signal. */
gboolean cordon_network_start_thread(pthread_t *thread, void *(*run)(void *), void *data);

/*
 * The only way that the gateway is heard. Returns: its next message on @socket, checked; or NULL at
 * the end, or if the check fails, which ends the run.
 */
json_t *cordon_network_receive(CordonNetwork *network, int socket, CordonGatewaySource source);

/* These need the lock held. The first returns whether the entry was written. */
gboolean cordon_network_note(CordonNetwork *network, const char *event, json_t *fields);
void cordon_network_end(CordonNetwork *network, gboolean budget, const char *reason);
