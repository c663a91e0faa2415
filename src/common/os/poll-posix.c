/*
 * The poll() of macOS refuses devices, /dev/tty and /dev/null among them. It reports a hang-up when
 * one direction ends, and only if that direction was asked about. So the waiting is select()'s.
 *
 * That cannot wait for a hang-up, but a socket that is hung up is readable. So each is watched for
 * that, wanted or not; one that turns out merely readable is looked at again from time to time.
 */
#include "os/os.h"

#include <glib.h>
#include <sys/select.h>

#define FIRST_LOOK_MS 1
#define SLOWEST_LOOK_MS 250

/* fd_set has room for only the first 1024 descriptors. */
typedef struct {
    fd_mask *readable, *writable;
    int limit;
} Sets;

static fd_mask bit(int fd)
{
    return (fd_mask)(1UL << (fd % NFDBITS));
}

static bool has(const fd_mask *set, int fd)
{
    return (set[fd / NFDBITS] & bit(fd)) != 0;
}

static bool has_ended(int fd, short direction)
{
    struct pollfd watch = { fd, direction };

    return poll(&watch, 1, 0) > 0 && (watch.revents & POLLHUP) != 0;
}

static bool is_socket(int fd)
{
    struct stat status;

    return fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode);
}

static int choose(const struct pollfd *fds, nfds_t count, const bool *noisy, Sets *sets, int ms)
{
    struct timeval limit = { ms / 1000, ms % 1000 * 1000 };

    for (int word = 0; word <= sets->limit / (int)NFDBITS; word++)
        sets->readable[word] = sets->writable[word] = 0;
    for (nfds_t i = 0; i < count; i++) {
        int fd = fds[i].fd;

        if (fd >= 0 && ((fds[i].events & POLLIN) != 0 || (!noisy[i] && is_socket(fd))))
            sets->readable[fd / NFDBITS] |= bit(fd);
        if (fd >= 0 && (fds[i].events & POLLOUT) != 0)
            sets->writable[fd / NFDBITS] |= bit(fd);
    }
    return select(sets->limit, (fd_set *)sets->readable, (fd_set *)sets->writable, NULL,
                  ms < 0 ? NULL : &limit);
}

/* Returns: whether @watch has something to report. */
static bool judge(struct pollfd *watch, const Sets *sets, bool *noisy)
{
    watch->revents = 0;
    if (watch->fd < 0)
        return false;
    *noisy |= has(sets->readable, watch->fd);
    watch->revents = (short)(watch->events & ((has(sets->readable, watch->fd) ? POLLIN : 0) |
                                              (has(sets->writable, watch->fd) ? POLLOUT : 0)));
    if (*noisy && has_ended(watch->fd, POLLIN) && has_ended(watch->fd, POLLOUT))
        watch->revents |= POLLHUP;
    return watch->revents != 0;
}

static int report_closed(struct pollfd *fds, nfds_t count)
{
    int closed = 0;

    for (nfds_t i = 0; i < count; i++) {
        fds[i].revents = fds[i].fd >= 0 && fcntl(fds[i].fd, F_GETFD) < 0 ? POLLNVAL : 0;
        closed += fds[i].revents != 0;
    }
    return closed > 0 ? closed : -1;
}

int cordon_os_poll(struct pollfd *fds, nfds_t count, int timeout_ms)
{
    gint64 deadline = g_get_monotonic_time() + timeout_ms * G_TIME_SPAN_MILLISECOND;
    int limit = 0, look_ms = FIRST_LOOK_MS;

    for (nfds_t i = 0; i < count; i++) {
        limit = MAX(limit, fds[i].fd + 1);
        fds[i].revents = 0;
    }

    gsize words = limit / NFDBITS + 1;
    g_autofree fd_mask *masks = g_new(fd_mask, 2 * words);
    g_autofree bool *noisy = g_new0(bool, count);
    Sets sets = { masks, masks + words, limit };

    for (int ms = timeout_ms;; look_ms = MIN(2 * look_ms, SLOWEST_LOOK_MS)) {
        int ready = 0;

        if (choose(fds, count, noisy, &sets, ms) < 0)
            return errno == EBADF ? report_closed(fds, count) : -1;
        for (nfds_t i = 0; i < count; i++)
            ready += judge(&fds[i], &sets, &noisy[i]);

        gint64 left = timeout_ms < 0 ? G_MAXINT : (deadline - g_get_monotonic_time() + 999) / 1000;
        if (ready > 0 || left <= 0)
            return ready;
        ms = (int)MIN(left, look_ms);
    }
}
