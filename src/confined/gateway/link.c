#include "gateway/link.h"

#include "os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <sys/socket.h>
#include <unistd.h>

#define BUFFER_SIZE ((gsize)64 * 1024)
#define LINGER_MS 10000

CordonLink *cordon_link_new(int fd)
{
    CordonLink *link = g_new0(CordonLink, 1);

    fcntl(fd, F_SETFL, O_NONBLOCK);
    link->fd = fd;
    link->buffer = g_malloc(BUFFER_SIZE);
    link->queue = g_byte_array_new();
    link->read_events = POLLIN;
    link->write_events = POLLOUT;
    return link;
}

void cordon_link_free(CordonLink *link)
{
    SSL_free(link->tls);
    close(link->fd);
    g_free(link->buffer);
    g_byte_array_unref(link->queue);
    g_free(link);
}

/* Gives an OpenSSL call that moved no bytes the result and errno of a system call. */
static gssize tls_stalled(CordonLink *link, short *events)
{
    int reason = SSL_get_error(link->tls, 0);

    ERR_clear_error();
    if (reason == SSL_ERROR_ZERO_RETURN)
        return 0;
    *events = reason == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
    errno = reason == SSL_ERROR_WANT_READ || reason == SSL_ERROR_WANT_WRITE ? EAGAIN : EPROTO;
    return -1;
}

static gssize receive(CordonLink *link)
{
    gsize size;

    if (!link->tls)
        return read(link->fd, link->buffer, BUFFER_SIZE);
    if (!SSL_read_ex(link->tls, link->buffer, BUFFER_SIZE, &size))
        return tls_stalled(link, &link->read_events);
    return (gssize)size;
}

static gssize transmit(CordonLink *link, const guint8 *bytes, gsize size)
{
    if (!link->tls)
        return send(link->fd, bytes, size, MSG_NOSIGNAL);
    if (!SSL_write_ex(link->tls, bytes, size, &size))
        return tls_stalled(link, &link->write_events);
    return (gssize)size;
}

gboolean cordon_link_fill(CordonLink *link)
{
    if (link->unread_size > 0 || link->ended)
        return link->unread_size > 0;

    gssize size = receive(link);
    if (size > 0) {
        link->unread = link->buffer;
        link->unread_size = (gsize)size;
    } else if (size == 0 || (errno != EAGAIN && errno != EINTR)) {
        link->ended = TRUE;
        link->reset = size < 0;
    }
    return size > 0;
}

void cordon_link_consume(CordonLink *link, gsize size)
{
    g_assert(size <= link->unread_size);
    link->unread += size;
    link->unread_size -= size;
}

void cordon_link_queue(CordonLink *link, const void *bytes, gsize size)
{
    g_byte_array_append(link->queue, bytes, (guint)size);
}

void cordon_link_unqueue(CordonLink *link)
{
    g_assert(link->queue_sent == 0);
    g_free(g_byte_array_steal(link->queue, NULL));
}

gboolean cordon_link_flush(CordonLink *link)
{
    while (!link->broken && link->queue_sent < link->queue->len) {
        gssize size = transmit(link, link->queue->data + link->queue_sent,
                               link->queue->len - link->queue_sent);
        if (size > 0)
            link->queue_sent += (gsize)size;
        else if (size < 0 && (errno == EAGAIN || errno == EINTR))
            return FALSE;
        else
            link->broken = TRUE;
    }
    /* A whole model request may have passed through; an idle connection should not keep that. */
    if (link->queue->len > 2 * BUFFER_SIZE)
        g_free(g_byte_array_steal(link->queue, NULL));
    g_byte_array_set_size(link->queue, 0);
    link->queue_sent = 0;
    return TRUE;
}

void cordon_link_shut(CordonLink *link)
{
    if (link->shut)
        return;
    link->shut = TRUE;
    while (link->tls && !link->broken && !link->reset && SSL_shutdown(link->tls) < 0 &&
           SSL_want_write(link->tls) && errno == EAGAIN) {
        if (!cordon_link_wait(link, POLLOUT, LINGER_MS))
            break;
    }
    ERR_clear_error();
    shutdown(link->fd, SHUT_WR);
}

gboolean cordon_link_wait(CordonLink *link, short events, int timeout_ms)
{
    struct pollfd watched = { .fd = link->fd, .events = events };
    int ready;

    do
        ready = cordon_os_poll(&watched, 1, timeout_ms);
    while (ready < 0 && errno == EINTR);
    return ready > 0;
}

gboolean cordon_link_wait_readable(CordonLink *link, int timeout_ms)
{
    while (!cordon_link_fill(link)) {
        if (link->ended || !cordon_link_wait(link, link->read_events, timeout_ms))
            return FALSE;
    }
    return TRUE;
}

gboolean cordon_link_wait_flushed(CordonLink *link)
{
    while (!cordon_link_flush(link)) {
        if (!cordon_link_wait(link, link->write_events, -1))
            return FALSE;
    }
    return !link->broken;
}

struct pollfd cordon_link_watch(const CordonLink *link, gboolean reading)
{
    short events = (short)((reading && !link->ended ? link->read_events : 0) |
                           (link->queue->len > 0 ? link->write_events : 0));

    /* poll() reports a hang-up whether asked or not; once is enough. */
    return (struct pollfd){ .fd = events || !link->broken ? link->fd : -1, .events = events };
}

void cordon_link_notice(CordonLink *link, const struct pollfd *watched)
{
    link->broken |= (watched->revents & (POLLHUP | POLLERR)) != 0;
}

gboolean cordon_link_wait_either(CordonLink *one, gboolean read_one, CordonLink *other,
                                 gboolean read_other, int timeout_ms)
{
    struct pollfd watched[] = { cordon_link_watch(one, read_one),
                                cordon_link_watch(other, read_other) };
    int ready = cordon_os_poll(watched, G_N_ELEMENTS(watched), timeout_ms);

    cordon_link_notice(one, &watched[0]);
    cordon_link_notice(other, &watched[1]);
    return ready != 0;
}

void cordon_link_finish(CordonLink *link)
{
    gint64 deadline = g_get_monotonic_time() + LINGER_MS * G_TIME_SPAN_MILLISECOND;

    if (!cordon_link_wait_flushed(link))
        return;
    cordon_link_shut(link);
    while (g_get_monotonic_time() < deadline && cordon_link_wait_readable(link, LINGER_MS))
        cordon_link_consume(link, link->unread_size);
}
