#include "wire/poller.h"

#include <poll.h>
#include <stdlib.h>

#include "wire/codec.h"

#define ENDED (POLLHUP | POLLERR | POLLNVAL)

struct CordonPoller {
    struct pollfd *fds;
    void **tags;
    size_t count;
    size_t next; /* where the search for ready ones goes on, so that none is starved */
};

CordonPoller *cordon_poller_new(void)
{
    return cordon_alloc(sizeof(CordonPoller));
}

void cordon_poller_free(CordonPoller *poller)
{
    free(poller->fds);
    free(poller->tags);
    free(poller);
}

static void *resize(void *block, size_t size)
{
    void *moved = realloc(block, size);

    if (moved == NULL)
        abort();
    return moved;
}

static size_t find(const CordonPoller *poller, int fd)
{
    for (size_t i = 0; i < poller->count; i++) {
        if (poller->fds[i].fd == fd)
            return i;
    }
    abort();
}

void cordon_poller_set(CordonPoller *poller, int fd, bool is_new, CordonReady wanted)
{
    size_t place = is_new ? poller->count++ : find(poller, fd);

    if (is_new) {
        poller->fds = resize(poller->fds, poller->count * sizeof *poller->fds);
        poller->tags = resize(poller->tags, poller->count * sizeof *poller->tags);
    }
    poller->fds[place] = (struct pollfd){ fd, (short)((wanted.readable ? POLLIN : 0) |
                                                      (wanted.writable ? POLLOUT : 0)) };
    poller->tags[place] = wanted.tag;
}

void cordon_poller_remove(CordonPoller *poller, int fd)
{
    size_t place = find(poller, fd), last = --poller->count;

    poller->fds[place] = poller->fds[last];
    poller->tags[place] = poller->tags[last];
}

int cordon_poller_wait(CordonPoller *poller, CordonReady ready[CORDON_POLLER_BATCH], int timeout_ms)
{
    int filled = 0;

    if (poll(poller->fds, (nfds_t)poller->count, timeout_ms) < 0)
        return -1;
    for (size_t seen = 0; seen < poller->count && filled < CORDON_POLLER_BATCH; seen++) {
        size_t place = poller->next++ % poller->count;
        int events = poller->fds[place].revents;

        if (events != 0)
            ready[filled++] = (CordonReady){ poller->tags[place], events & (POLLIN | ENDED),
                                             events & (POLLOUT | ENDED) };
    }
    return filled;
}
