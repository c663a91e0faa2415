/* A single-threaded event loop. A callback may free any watch or timer, its own included. */
#pragma once

#include <stdbool.h>

typedef struct CordonLoop CordonLoop;
typedef struct CordonWatch CordonWatch;
typedef struct CordonTimer CordonTimer;

enum {
    CORDON_READABLE = 1,
    CORDON_WRITABLE = 2
};

/* A hang-up or an error counts as every event asked for, so the next read or write finds it. */
typedef void (*CordonWatchFunc)(void *data, unsigned events);
typedef void (*CordonTimerFunc)(void *data);

/* Returns NULL with errno set. */
CordonLoop *cordon_loop_new(void);
/* Free its watches and timers first. */
void cordon_loop_free(CordonLoop *loop);
/* Waits up to @timeout_ms (-1: no limit) for something to happen, and handles it. */
void cordon_loop_iterate(CordonLoop *loop, int timeout_ms);

/* Level-triggered; one watch per descriptor. Free the watch before closing @fd. */
CordonWatch *cordon_watch_new(CordonLoop *loop, int fd, unsigned events, CordonWatchFunc func,
                              void *data);
/* 0 pauses the watch. */
void cordon_watch_set(CordonWatch *watch, unsigned events);
void cordon_watch_free(CordonWatch *watch);

/* Fires every @interval_ms until it is freed. */
CordonTimer *cordon_timer_new(CordonLoop *loop, unsigned interval_ms, CordonTimerFunc func,
                              void *data);
void cordon_timer_free(CordonTimer *timer);
