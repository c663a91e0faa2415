#include "wire/poller.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "wire/codec.h"

struct CordonPoller {
    int epoll;
};

CordonPoller *cordon_poller_new(void)
{
    int epoll = epoll_create1(EPOLL_CLOEXEC);

    if (epoll < 0)
        return NULL;

    CordonPoller *poller = cordon_alloc(sizeof *poller);
    poller->epoll = epoll;
    return poller;
}

void cordon_poller_free(CordonPoller *poller)
{
    close(poller->epoll);
    free(poller);
}

void cordon_poller_set(CordonPoller *poller, int fd, bool is_new, CordonReady wanted)
{
    struct epoll_event event = {
        .events = (wanted.readable ? EPOLLIN : 0u) | (wanted.writable ? EPOLLOUT : 0u),
        .data.ptr = wanted.tag,
    };

    /* Out of memory, or a descriptor that cannot be polled: going on would hang. */
    if (epoll_ctl(poller->epoll, is_new ? EPOLL_CTL_ADD : EPOLL_CTL_MOD, fd, &event) < 0)
        abort();
}

void cordon_poller_remove(CordonPoller *poller, int fd)
{
    epoll_ctl(poller->epoll, EPOLL_CTL_DEL, fd, NULL);
}

int cordon_poller_wait(CordonPoller *poller, CordonReady ready[CORDON_POLLER_BATCH], int timeout_ms)
{
    struct epoll_event events[CORDON_POLLER_BATCH];
    int count = epoll_wait(poller->epoll, events, CORDON_POLLER_BATCH, timeout_ms);

    for (int i = 0; i < count; i++)
        ready[i] =
            (CordonReady){ events[i].data.ptr, events[i].events & (EPOLLIN | EPOLLHUP | EPOLLERR),
                           events[i].events & (EPOLLOUT | EPOLLHUP | EPOLLERR) };
    return count;
}
