/*
 * One side of a connection: a socket, perhaps with TLS, and a buffer each way.
 *
 * Nothing here blocks except the calls that say they wait, so one thread can move bytes in both
 * directions. Back pressure is the caller's rule: read from one link only while the other has
 * nothing left to send.
 */
#pragma once

#include <glib.h>
#include <openssl/ssl.h>
#include <poll.h>

typedef struct {
    int fd;
    SSL *tls;
    guint8 *buffer;
    const guint8 *unread; /* within @buffer */
    gsize unread_size;
    GByteArray *queue; /* to send, from @queue_sent on */
    gsize queue_sent;
    short read_events, write_events; /* what a stalled read or write is waiting for */
    gboolean ended;                  /* nothing more will arrive */
    gboolean reset;                  /* and not because the peer had finished */
    gboolean broken;                 /* nothing more can be sent */
    gboolean shut;                   /* we have sent our end */
} CordonLink;

/* Takes @fd. */
CordonLink *cordon_link_new(int fd);
void cordon_link_free(CordonLink *link);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonLink, cordon_link_free)

/* Returns: whether there are unread bytes, after reading if there were none. */
gboolean cordon_link_fill(CordonLink *link);
void cordon_link_consume(CordonLink *link, gsize size);

void cordon_link_queue(CordonLink *link, const void *bytes, gsize size);
/* Takes back all that is queued. No flush may have begun on it. */
void cordon_link_unqueue(CordonLink *link);
/* Sends what it can. Returns: whether the queue is empty; a broken link's always is. */
gboolean cordon_link_flush(CordonLink *link);
/* Tells the peer that nothing more will come. The queue must be empty. */
void cordon_link_shut(CordonLink *link);

/* These wait, @timeout_ms at most (-1: for ever). They return FALSE if it was in vain. */
gboolean cordon_link_wait(CordonLink *link, short events, int timeout_ms);
gboolean cordon_link_wait_readable(CordonLink *link, int timeout_ms);
gboolean cordon_link_wait_flushed(CordonLink *link);
/* Until either link can send what it has queued, breaks, or has input that is wanted. */
gboolean cordon_link_wait_either(CordonLink *one, gboolean read_one, CordonLink *other,
                                 gboolean read_other, int timeout_ms);

/* For a poll() of the caller's own: what to watch for, and taking note of the result. */
struct pollfd cordon_link_watch(const CordonLink *link, gboolean reading);
void cordon_link_notice(CordonLink *link, const struct pollfd *watched);

/* Sends the queue and our end, then discards input for a while so that the peer gets to read. */
void cordon_link_finish(CordonLink *link);
