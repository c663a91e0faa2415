/*
 * Packets on a stream: each is a 32-bit length and its bytes, and its descriptors come with the
 * length. A sender starts only when the socket is writable, which means that a whole packet fits.
 * So whoever stops in the middle of one is at fault, and the socket is hung up.
 */
#include "os/escort.h"
#include "os/os-private.h"

#include <glib.h>
#include <string.h>

/* In the length: the first descriptor is the receipt of escort.h. */
#define ESCORTED (1U << 31)
#define REST_WAIT (10 * G_TIME_SPAN_SECOND)

/* Threads must not mix their packets, nor wait for one that is stuck on another socket. */
static GMutex turns;
static GCond turn_ended;
static GSList *busy;

static void take_turn(int socket)
{
    g_mutex_lock(&turns);
    while (g_slist_find(busy, GINT_TO_POINTER(socket)) != NULL)
        g_cond_wait(&turn_ended, &turns);
    busy = g_slist_prepend(busy, GINT_TO_POINTER(socket));
    g_mutex_unlock(&turns);
}

static void end_turn(int socket)
{
    g_mutex_lock(&turns);
    busy = g_slist_remove(busy, GINT_TO_POINTER(socket));
    g_cond_broadcast(&turn_ended);
    g_mutex_unlock(&turns);
}

int cordon_os_packet_socket(void)
{
    return cordon_os_stream_socket(AF_UNIX, 0);
}

int cordon_os_packet_pair(int ends[2])
{
    return cordon_os_stream_pair(ends);
}

/* @deadline is -1 for none. */
static bool await(int socket, short event, gint64 deadline)
{
    int ready;

    do {
        gint64 left = deadline < 0 ? -1 : MAX(deadline - g_get_monotonic_time() + 999, 0) / 1000;

        ready = poll(&(struct pollfd){ socket, event }, 1, (int)left);
    } while (ready < 0 && errno == EINTR);
    if (ready == 0)
        errno = EAGAIN;
    return ready > 0;
}

/* As long as send() would wait for room. */
static gint64 send_deadline(int socket, int flags)
{
    struct timeval limit = { 0 };
    socklen_t size = sizeof limit;

    if ((flags & MSG_DONTWAIT) != 0 || (fcntl(socket, F_GETFL) & O_NONBLOCK) != 0)
        return 0;
    getsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, &size);

    gint64 wait = limit.tv_sec * G_TIME_SPAN_SECOND + limit.tv_usec;
    return wait > 0 ? g_get_monotonic_time() + wait : -1;
}

static int send_frame(int socket, const char *frame, size_t size, const int *fds, unsigned n_fds)
{
    ssize_t done = cordon_os_send(socket, frame, size, fds, n_fds, CORDON_SEND_NOW);
    gint64 deadline = g_get_monotonic_time() + REST_WAIT;

    while (done >= 0 && (size_t)done < size) {
        ssize_t count = cordon_os_send(socket, frame + done, size - done, NULL, 0, CORDON_SEND_NOW);

        if (count < 0 && (errno != EAGAIN || !await(socket, POLLOUT, deadline))) {
            cordon_os_hang_up(socket);
            errno = EPIPE;
            return -1;
        }
        done += MAX(count, 0);
    }
    return done < 0 ? -1 : 0;
}

static int send_packet(int socket, const void *bytes, size_t size, const int *fds, unsigned n_fds)
{
    int all[CORDON_OS_FDS_MAX];
    int escorted = cordon_os_escort(fds, n_fds, &all[0]);

    if (escorted < 0)
        return -1;
    for (unsigned i = 0; i < n_fds; i++)
        all[escorted + i] = fds[i];

    guint32 head = (guint32)size | (escorted ? ESCORTED : 0);
    char *frame = g_malloc(sizeof head + size);

    memcpy(frame, &head, sizeof head);
    memcpy(frame + sizeof head, bytes, size);
    int result = send_frame(socket, frame, sizeof head + size, all, escorted + n_fds);
    cordon_os_wipe(frame, sizeof head + size); /* some packets carry keys */
    g_free(frame);
    cordon_os_abandon(escorted ? all[0] : -1);
    return result;
}

int cordon_os_packet_send(int socket, const void *bytes, size_t size, const int *fds,
                          unsigned n_fds, int flags)
{
    errno = EMSGSIZE;
    if (size > CORDON_OS_PACKET_MAX || n_fds >= CORDON_OS_FDS_MAX)
        return -1;

    gint64 deadline = send_deadline(socket, flags);

    take_turn(socket);
    int result =
        await(socket, POLLOUT, deadline) ? send_packet(socket, bytes, size, fds, n_fds) : -1;
    int cause = errno;
    end_turn(socket);
    errno = cause;
    return result;
}

static bool receive_rest(int socket, char *bytes, size_t size, gint64 deadline)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = cordon_os_receive(socket, bytes + done, size - done,
                                          &(CordonOsArrival){ 0 }, MSG_DONTWAIT);

        if (count == 0 || (count < 0 && (errno != EAGAIN || !await(socket, POLLIN, deadline))))
            return false;
        done += MAX(count, 0);
    }
    return true;
}

/* Reads all @length bytes, and keeps the first @size. */
static bool receive_body(int socket, char *bytes, size_t size, size_t length, gint64 deadline)
{
    size_t kept = MIN(size, length);
    g_autofree char *excess = length <= CORDON_OS_PACKET_MAX ? g_malloc(length - kept) : NULL;

    return length <= CORDON_OS_PACKET_MAX && receive_rest(socket, bytes, kept, deadline) &&
           receive_rest(socket, excess, length - kept, deadline);
}

/* Closing the receipt tells the sender that the descriptors are here. */
static void hand_over(const CordonOsArrival *came, bool escorted, CordonOsArrival *arrival)
{
    arrival->cut |= came->cut;
    for (unsigned i = 0; i < came->count; i++) {
        bool is_receipt = escorted && i == 0;

        if (!is_receipt && arrival->count < arrival->room) {
            arrival->fds[arrival->count++] = came->fds[i];
        } else {
            arrival->cut |= !is_receipt;
            close(came->fds[i]);
        }
    }
}

ssize_t cordon_os_packet_receive(int socket, void *bytes, size_t size, CordonOsArrival *arrival,
                                 int flags)
{
    int fds[CORDON_OS_FDS_MAX];
    CordonOsArrival came = { fds, arrival->room > 0 ? CORDON_OS_FDS_MAX : 0 };
    guint32 head = 0;
    ssize_t got = cordon_os_receive(socket, &head, sizeof head, &came, flags);
    gint64 deadline = g_get_monotonic_time() + REST_WAIT;

    arrival->count = 0;
    arrival->cut = false;
    if (got > 0 && receive_rest(socket, (char *)&head + got, sizeof head - got, deadline) &&
        receive_body(socket, bytes, size, head & ~ESCORTED, deadline)) {
        arrival->cut = (head & ~ESCORTED) > size;
        hand_over(&came, (head & ESCORTED) != 0, arrival);
        return (ssize_t)MIN(size, head & ~ESCORTED);
    }
    while (came.count > 0)
        cordon_os_abandon(fds[--came.count]);
    if (got <= 0)
        return got;
    cordon_os_hang_up(socket);
    errno = EPROTO;
    return -1;
}
