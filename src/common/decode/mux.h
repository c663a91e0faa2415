/*
 * Frames and streams over one descriptor; both ends of the channel are built on this.
 * On the host only cordon-channel uses it.
 *
 * Each stream is pumped from one descriptor and to another, under its own credit, so a
 * stalled stream never holds up the rest. The process must ignore SIGPIPE.
 */
#pragma once

#include "wire/loop.h"
#include "wire/protocol.h"

typedef struct CordonMux CordonMux;

/* The host numbers the streams it opens 1, 3, 5... and the guest 2, 4, 6... */
typedef enum {
    CORDON_PEER_HOST = 1,
    CORDON_PEER_GUEST = 2
} CordonPeer;

typedef struct {
    /* Sees every frame first, stream frames included. False breaks the channel. */
    bool (*frame)(void *data, uint8_t type, uint32_t stream, CordonReader *body);
    /* Called once, from the loop; the mux does nothing more. It may be freed here. */
    void (*broken)(void *data, const char *why);
} CordonMuxEvents;

/* Takes @fd. */
CordonMux *cordon_mux_new(CordonLoop *loop, int fd, CordonPeer side, const CordonMuxEvents *events,
                          void *data);
void cordon_mux_free(CordonMux *mux);

/* Queues a frame. @body may be NULL. */
void cordon_mux_send(CordonMux *mux, uint8_t type, uint32_t stream, const CordonBuffer *body);

/* The number for a stream of our own; announce it to the peer, then attach it. */
uint32_t cordon_mux_allocate(CordonMux *mux);
/* Checks a number that the peer announced. What arrives is kept until it is attached. */
bool cordon_mux_accept(CordonMux *mux, uint32_t stream);
/*
 * Sends what is read from @source and writes what arrives to @sink. Takes both and makes them
 * non-blocking. They may be the same socket; -1 closes that direction at once.
 */
void cordon_mux_attach(CordonMux *mux, uint32_t stream, int source, int sink);
/* Ends the stream when its source has been emptied, even if a writer still holds it open. */
void cordon_mux_finish(CordonMux *mux, uint32_t stream);
/* Closes both directions now. */
void cordon_mux_close(CordonMux *mux, uint32_t stream);
/* Sends @bytes ahead of the source of a stream not yet attached, as far as one frame goes. */
void cordon_mux_prefix(CordonMux *mux, uint32_t stream, const CordonBuffer *bytes);
/* How many streams that @opener opened are still open. */
unsigned cordon_mux_count(const CordonMux *mux, CordonPeer opener);

/* Frames queued so far are still sent; later ones wait until the pause ends. */
void cordon_mux_pause(CordonMux *mux);
/* Ends a pause, sending @type, unless it is 0, ahead of the frames that waited. */
void cordon_mux_unpause(CordonMux *mux, uint8_t type, const CordonBuffer *body);
/* While paused: closes every stream, drops the waiting frames and starts numbering again. */
void cordon_mux_reset(CordonMux *mux);
