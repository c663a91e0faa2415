/*
 * The guest's channel, as cordon sees it. cordon-channel holds the real one and pumps its streams;
 * this gives it orders and checks its reports. No call here waits for it.
 */
#pragma once

#include "messages/channel.h"
#include "wire/loop.h"

typedef struct CordonChannel CordonChannel;

/* Any may be NULL. Only @failed may free the channel. */
typedef struct {
    void (*ready)(void *data);
    void (*quiesced)(void *data);
    /*
     * Returns a socket for the channel to own and pump the connection through, or -1 to refuse.
     * @name is 1 to 253 characters of [a-z0-9._-], and @port is not 0.
     */
    int (*connect)(void *data, const char *name, uint16_t port);
    /* For the record only: the guest has answered the query itself. @name is as above. */
    void (*lookup)(void *data, const char *name, uint16_t type);
    /*
     * The guest or cordon-channel broke the protocol, or init gave up, and @why is one escaped
     * line. Or the descriptor has hung up, and cordon_vm_explain_end() knows why.
     */
    void (*failed)(void *data, const char *why);
} CordonChannelEvents;

/*
 * Once for a machine. Takes @fd, a copy of cordon_vm_channel_fd(). @phase is where the guest is:
 * BOOTING, or READY or QUIESCED when it is resumed.
 */
CordonChannel *cordon_channel_new(CordonLoop *loop, int fd, CordonPhase phase,
                                  const CordonChannelEvents *events, void *data);
void cordon_channel_free(CordonChannel *channel);
CordonPhase cordon_channel_phase(const CordonChannel *channel);

/*
 * READY to RUNNING; the time and a seed are added here. There is no reply, so services can be
 * opened at once. Returns false with errno set if @setup does not fit in a frame.
 */
bool cordon_channel_setup(CordonChannel *channel, const CordonSetup *setup);

/*
 * Fills @fds with cordon_service_streams() blocking sockets, which the caller owns.
 * shutdown() closes one direction. Any time after SETUP; while the guest is quiesced the
 * service waits. Returns false with errno set.
 */
bool cordon_channel_open(CordonChannel *channel, CordonService service, int *fds);
/* Joins the socket @fd, which it takes, to a port on the guest's loopback, or closes it. */
void cordon_channel_dial(CordonChannel *channel, uint16_t port, int fd);

/* RUNNING to QUIESCING. The guest syncs its disk and falls silent; then @quiesced is called. */
void cordon_channel_quiesce(CordonChannel *channel);
/*
 * QUIESCED to RUNNING, with the time and a new seed. Streams carry on if this channel did the
 * quiescing; if it is a new one, the guest drops them all. @hostname may be NULL.
 */
void cordon_channel_resume(CordonChannel *channel, const char *hostname);
