/* Frames over the channel's descriptor, for mux.c, which makes streams of them. */
#pragma once

#include "wire/loop.h"
#include "wire/protocol.h"

typedef struct CordonFramer CordonFramer;

typedef struct {
    /* False breaks the framer. */
    bool (*frame)(void *data, uint8_t type, uint32_t stream, CordonReader body);
    /* Bytes have gone out, and the framer is not congested. */
    void (*clear)(void *data);
    /* Called once, from the loop; the framer does nothing more. It may be freed here. */
    void (*broken)(void *data, const char *why);
} CordonFramerEvents;

/* Takes @fd. With @reopens it is a virtio port, whose end of input does not last. */
CordonFramer *cordon_framer_new(CordonLoop *loop, int fd, bool reopens,
                                const CordonFramerEvents *events, void *data);
void cordon_framer_free(CordonFramer *framer);

/* Whether sources should wait for the framer to drain. */
bool cordon_framer_is_congested(const CordonFramer *framer);

/* These three are as their namesakes in mux.h. */
void cordon_framer_send(CordonFramer *framer, uint8_t type, uint32_t stream,
                        const CordonBuffer *body);
void cordon_framer_pause(CordonFramer *framer);
void cordon_framer_unpause(CordonFramer *framer, uint8_t type, const CordonBuffer *body);
/* Drops the frames that wait for a pause to end. */
void cordon_framer_forget(CordonFramer *framer);
