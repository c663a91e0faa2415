#include "pump/pump.h"

#include "base/error.h"
#include "os/os.h"
#include "pump/filter.h"
#include "pump/reset.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    CHUNK = 64 * 1024,
    STOP_WAIT_MS = 500,
};

/* Shared with its thread, which may be stuck in a write long after the caller has moved on. */
struct CordonPump {
    int stream, user;
    int done[2];
    int parting; /* an event: the stream is wanted for another pump */
    gboolean inward, filtered, keeps_last;
    gboolean cut_off; /* it was stopped before it had finished */
    gint parted;
    gint unheeded;    /* the output has nowhere to go, and the stream could not be made to say so */
    gint write_error; /* an errno, or -1 for a filter that failed */
    CordonFilterProcess filter;
    GString *kept;
    gsize limit;
    gboolean truncated;
};

static void clear(gpointer data)
{
    CordonPump *pump = data;

    close(pump->stream);
    close(pump->done[0]);
    close(pump->parting);
    if (pump->user >= 0)
        close(pump->user);
    if (pump->filtered)
        close(pump->filter.line);
    if (pump->kept != NULL)
        g_string_free(pump->kept, TRUE);
}

/* Another program may have made the user's descriptor non-blocking. */
static gboolean write_fully(int fd, const void *bytes, gsize size)
{
    for (gsize done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)bytes + done, size - done);
        if (written >= 0)
            done += (gsize)written;
        else if (errno == EAGAIN)
            cordon_os_poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
        else if (errno != EINTR)
            return FALSE;
    }
    return TRUE;
}

static void copy_in(CordonPump *pump, guint8 *buffer)
{

    while (pump->user >= 0) {
        struct pollfd ready[] = { { .fd = pump->user, .events = POLLIN }, { .fd = pump->stream } };
        if (cordon_os_poll(ready, 2, -1) < 0 || ready[1].revents != 0)
            return;
        ssize_t got = read(pump->user, buffer, CHUNK);
        if (got < 0 && (errno == EAGAIN || errno == EINTR))
            continue;
        if (got <= 0)
            break;
        if (!write_fully(pump->stream, buffer, (gsize)got))
            return;
    }
    shutdown(pump->stream, SHUT_WR);
}

static gboolean deliver(CordonPump *pump, const guint8 *bytes, gsize size)
{
    if (g_atomic_int_get(&pump->unheeded))
        return TRUE;
    if (pump->keeps_last) {
        g_string_append_len(pump->kept, (const char *)bytes, (gssize)size);
        if (pump->kept->len > pump->limit)
            g_string_erase(pump->kept, 0, (gssize)(pump->kept->len - pump->limit));
        return TRUE;
    }
    if (pump->kept != NULL) {
        gsize room = pump->limit - pump->kept->len;
        g_string_append_len(pump->kept, (const char *)bytes, (gssize)MIN(size, room));
        pump->truncated |= size > room;
        return TRUE;
    }
    return pump->user < 0 || write_fully(pump->user, bytes, size);
}

static void copy_out(CordonPump *pump, guint8 *buffer)
{
    struct pollfd ready[] = { { pump->parting, POLLIN }, { pump->stream, POLLIN } };
    ssize_t got;

    while (cordon_os_poll(ready, 2, -1) > 0 && ready[0].revents == 0 &&
           (got = read(pump->stream, buffer, CHUNK)) > 0) {
        if (!deliver(pump, buffer, (gsize)got)) {
            g_atomic_int_set(&pump->write_error, errno);
            g_atomic_int_set(&pump->unheeded, !cordon_os_refuse_input(pump->stream));
            return;
        }
    }
}

/* The bytes go from the stream to the filter and on to the terminal, and never come here. */
static void follow_filter(CordonPump *pump)
{
    g_atomic_int_set(&pump->write_error, cordon_filter_follow(&pump->filter));
    if (!g_atomic_int_get(&pump->parted))
        shutdown(pump->stream, SHUT_RD);
}

static gpointer run(gpointer data)
{
    CordonPump *pump = data;
    g_autofree guint8 *buffer = g_malloc(CHUNK);

    if (pump->inward)
        copy_in(pump, buffer);
    else if (pump->filtered)
        follow_filter(pump);
    else
        copy_out(pump, buffer);
    close(pump->done[1]);
    /* The rest is dropped, so that the command is not left waiting for room. */
    if (g_atomic_int_get(&pump->unheeded))
        copy_out(pump, buffer);
    g_atomic_rc_box_release_full(pump, clear);
    return NULL;
}

static CordonPump *start(CordonPump *settings)
{
    CordonPump *pump = g_atomic_rc_box_dup(sizeof *pump, settings);
    sigset_t all, before;

    pump->stream = fcntl(settings->stream, F_DUPFD_CLOEXEC, 3);
    if (settings->user >= 0)
        pump->user = fcntl(settings->user, F_DUPFD_CLOEXEC, 3);
    pump->parting = cordon_os_event();
    if (pump->stream < 0 || pump->parting < 0 || cordon_os_pipe(pump->done, 0) < 0)
        g_error("cannot make a pipe: %s", g_strerror(errno));

    /* Signals are for the caller's thread, and SIGPIPE becomes a failed write. */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    g_thread_unref(g_thread_new("pump", run, g_atomic_rc_box_acquire(pump)));
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return pump;
}

CordonPump *cordon_pump_in(int from, int stream)
{
    return start(&(CordonPump){ .stream = stream, .user = from, .inward = TRUE });
}

CordonPump *cordon_pump_filter(int stream, int to, CordonFilterOrder order, GError **error)
{
    CordonPump settings = { .stream = stream, .user = to, .filtered = TRUE };

    return cordon_filter_start(&settings.filter, stream, to, order, error) ? start(&settings)
                                                                           : NULL;
}

CordonPump *cordon_pump_out(int stream, int to, GError **error)
{
    return to >= 0 && isatty(to) ? cordon_pump_filter(stream, to, (CordonFilterOrder){ 0 }, error)
                                 : start(&(CordonPump){ .stream = stream, .user = to });
}

CordonPump *cordon_pump_keep_last(int stream, gsize limit)
{
    return start(&(CordonPump){ .stream = stream,
                                .user = -1,
                                .kept = g_string_new(NULL),
                                .limit = limit,
                                .keeps_last = TRUE });
}

CordonPump *cordon_pump_keep(int stream, gsize limit)
{
    return start(
        &(CordonPump){ .stream = stream, .user = -1, .kept = g_string_new(NULL), .limit = limit });
}

int cordon_pump_done_fd(const CordonPump *pump)
{
    return pump->done[0];
}

gboolean cordon_pump_is_unheeded(const CordonPump *pump)
{
    return g_atomic_int_get(&pump->unheeded);
}

gboolean cordon_pump_check(const CordonPump *pump, GError **error)
{
    errno = g_atomic_int_get(&pump->write_error);
    if (errno < 0 && !pump->cut_off)
        return cordon_fail(error, "cordon-channel, which filters the terminal, ended unexpectedly");
    /* A reader or a terminal that went away is the command's business. */
    return errno <= 0 || errno == EPIPE || errno == ECONNRESET || errno == EIO ||
           cordon_fail_errno(error, "cannot write the command's output");
}

static gboolean await(int fd, short events, int milliseconds)
{
    struct pollfd watch = { .fd = fd, .events = events };

    return TEMP_FAILURE_RETRY(cordon_os_poll(&watch, 1, milliseconds)) > 0;
}

/* Returns: the marks of a pump that has been told to end. */
static guint32 see_off(CordonPump *pump)
{
    pump->cut_off = !await(pump->done[0], POLLIN, pump->kept != NULL ? -1 : STOP_WAIT_MS);
    if (!pump->filtered)
        return 0;
    cordon_filter_end(&pump->filter);
    /* Its death has closed the line, so its last reports are soon read. */
    await(pump->done[0], POLLIN, STOP_WAIT_MS);
    return (guint32)g_atomic_int_get(&pump->filter.marks);
}

void cordon_pump_stop(CordonPump *pump)
{
    cordon_os_hang_up(pump->stream);
    cordon_reset_terminal(pump->user, see_off(pump));
}

guint32 cordon_pump_let_go(CordonPump *pump)
{
    g_atomic_int_set(&pump->parted, TRUE);
    cordon_os_event_raise(pump->parting);
    if (pump->filtered)
        shutdown(pump->filter.line, SHUT_WR);

    guint32 marks = see_off(pump);
    g_atomic_rc_box_release_full(pump, clear);
    return marks;
}

gboolean cordon_pump_show(int file, int terminal, guint32 *marks, GError **error)
{
    CordonPump *pump =
        cordon_pump_filter(file, terminal, (CordonFilterOrder){ .unseen = TRUE }, error);

    if (pump == NULL)
        return FALSE;
    await(pump->done[0], POLLIN, -1);

    gboolean whole = cordon_pump_check(pump, error);
    *marks = cordon_pump_let_go(pump);
    return whole;
}

GBytes *cordon_pump_take(CordonPump *pump, gboolean *truncated)
{
    gsize size = pump->kept->len;

    *truncated |= pump->truncated;
    return g_bytes_new_take(g_string_free(g_steal_pointer(&pump->kept), FALSE), size);
}

void cordon_pump_free(CordonPump *pump)
{
    cordon_os_hang_up(pump->stream);
    cordon_filter_end(&pump->filter);
    g_atomic_rc_box_release_full(pump, clear);
}
