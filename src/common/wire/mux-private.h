/* Shared by mux.c, which moves frames, and stream.c, which pumps streams. */
#pragma once

#include "wire/mux.h"

#define CORDON_STREAM_BUCKETS 256

typedef struct CordonStream CordonStream;

struct CordonMux {
    CordonLoop *loop;
    CordonWatch *watch;
    int fd;
    CordonSide side;
    CordonMuxEvents events;
    void *data;

    CordonBuffer input, output;
    CordonBuffer waiting; /* frames queued during a pause */
    bool paused, dispatching, broken;

    CordonStream *streams[CORDON_STREAM_BUCKETS];
    /* Both by the side that opens, CORDON_SIDE_HOST or CORDON_SIDE_GUEST. */
    uint32_t next_number[3];
    unsigned n_streams[3];
    bool any_stalled;
};

/* Whether sources should wait for the channel to drain. */
bool cordon_mux_is_congested(const CordonMux *mux);

/* Handles DATA, CREDIT, EOF or STOP. False if the peer broke the rules. */
bool cordon_streams_receive(CordonMux *mux, uint8_t type, uint32_t number, CordonReader *body);
/* Restarts the sources that stalled on congestion. */
void cordon_streams_wake(CordonMux *mux);
/* Drops every stream without a word to the peer. */
void cordon_streams_reset(CordonMux *mux);
