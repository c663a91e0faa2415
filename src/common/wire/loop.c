#include "wire/loop.h"

#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#include "wire/codec.h"
#include "wire/poller.h"

struct CordonLoop {
    CordonPoller *poller;
    CordonTimer *timers;
    /* The batch being handled, from which a freed watch strikes itself. */
    CordonReady ready[CORDON_POLLER_BATCH];
    int n_ready;
};

struct CordonWatch {
    CordonLoop *loop;
    int fd;
    unsigned events;
    CordonWatchFunc func;
    void *data;
};

struct CordonTimer {
    CordonLoop *loop;
    CordonTimer *next;
    int64_t due;
    unsigned interval;
    CordonTimerFunc func;
    void *data;
};

static int64_t now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

CordonLoop *cordon_loop_new(void)
{
    CordonPoller *poller = cordon_poller_new();

    if (poller == NULL)
        return NULL;

    CordonLoop *loop = cordon_alloc(sizeof *loop);
    loop->poller = poller;
    return loop;
}

void cordon_loop_free(CordonLoop *loop)
{
    if (loop == NULL)
        return;
    cordon_poller_free(loop->poller);
    free(loop);
}

static CordonTimer *earliest_timer(const CordonLoop *loop)
{
    CordonTimer *earliest = loop->timers;

    for (CordonTimer *timer = loop->timers; timer != NULL; timer = timer->next) {
        if (timer->due < earliest->due)
            earliest = timer;
    }
    return earliest;
}

static void dispatch(const CordonReady *ready)
{
    const CordonWatch *watch = ready->tag;
    unsigned events =
        (ready->readable ? CORDON_READABLE : 0u) | (ready->writable ? CORDON_WRITABLE : 0u);

    if (watch != NULL && (events & watch->events))
        watch->func(watch->data, events & watch->events);
}

void cordon_loop_iterate(CordonLoop *loop, int timeout_ms)
{
    CordonTimer *timer = earliest_timer(loop);

    if (timer != NULL) {
        int64_t left = timer->due - now_ms();

        if (timeout_ms < 0 || left < timeout_ms)
            timeout_ms = left < 0 ? 0 : left > INT32_MAX ? INT32_MAX : (int)left;
    }

    loop->n_ready = cordon_poller_wait(loop->poller, loop->ready, timeout_ms);
    for (int i = 0; i < loop->n_ready; i++)
        dispatch(&loop->ready[i]);
    loop->n_ready = 0;

    timer = earliest_timer(loop);
    if (timer != NULL && timer->due <= now_ms()) {
        timer->due = now_ms() + timer->interval;
        timer->func(timer->data);
    }
}

CordonWatch *cordon_watch_new(CordonLoop *loop, int fd, unsigned events, CordonWatchFunc func,
                              void *data)
{
    CordonWatch *watch = cordon_alloc(sizeof *watch);

    *watch = (CordonWatch){ .loop = loop, .fd = fd, .func = func, .data = data };
    cordon_watch_set(watch, events);
    return watch;
}

void cordon_watch_set(CordonWatch *watch, unsigned events)
{
    if (events == watch->events)
        return;

    /* A paused watch leaves the set altogether, or a hang-up would still wake the loop. */
    if (events == 0)
        cordon_poller_remove(watch->loop->poller, watch->fd);
    else
        cordon_poller_set(
            watch->loop->poller, watch->fd, watch->events == 0,
            (CordonReady){ watch, events & CORDON_READABLE, events & CORDON_WRITABLE });
    watch->events = events;
}

void cordon_watch_free(CordonWatch *watch)
{
    if (watch == NULL)
        return;
    cordon_watch_set(watch, 0);
    for (int i = 0; i < watch->loop->n_ready; i++) {
        if (watch->loop->ready[i].tag == watch)
            watch->loop->ready[i].tag = NULL;
    }
    free(watch);
}

CordonTimer *cordon_timer_new(CordonLoop *loop, unsigned interval_ms, CordonTimerFunc func,
                              void *data)
{
    CordonTimer *timer = cordon_alloc(sizeof *timer);

    *timer = (CordonTimer){ loop, loop->timers, now_ms() + interval_ms, interval_ms, func, data };
    loop->timers = timer;
    return timer;
}

void cordon_timer_free(CordonTimer *timer)
{
    if (timer == NULL)
        return;

    CordonTimer **link = &timer->loop->timers;
    while (*link != timer)
        link = &(*link)->next;
    *link = timer->next;
    free(timer);
}
