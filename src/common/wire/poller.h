/* The set of descriptors that a loop waits on. */
#pragma once

#include <stdbool.h>

enum {
    CORDON_POLLER_BATCH = 64
};

typedef struct CordonPoller CordonPoller;

/* A hang-up or an error counts as both. */
typedef struct {
    void *tag;
    bool readable, writable;
} CordonReady;

/* Returns NULL with errno set. */
CordonPoller *cordon_poller_new(void);
void cordon_poller_free(CordonPoller *poller);

void cordon_poller_set(CordonPoller *poller, int fd, bool is_new, CordonReady wanted);
void cordon_poller_remove(CordonPoller *poller, int fd);

/* Returns: how many places of @ready it has filled, or -1. */
int cordon_poller_wait(CordonPoller *poller, CordonReady ready[CORDON_POLLER_BATCH],
                       int timeout_ms);
