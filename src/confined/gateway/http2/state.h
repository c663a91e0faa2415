/*
 * What the threads of one HTTP/2 connection share; for this folder alone.
 *
 * The session's thread reads the socket, and nghttp2's callbacks (events.c) sort what arrives into
 * streams. Each stream belongs to the thread of its request (stream.c), which takes from it and
 * sends for itself. The session's lock is held over all of this, and by every caller here.
 */
#pragma once

#include "gateway/http2/pace.h"
#include "gateway/link.h"
#include "http/http.h"

#include <nghttp2/nghttp2.h>
#include <pthread.h>

/* Wakes one thread from poll(). */
typedef struct {
    int fd;
    gboolean rung;
} CordonBell;

/* Bytes that are added at the back and taken from the front. */
typedef struct {
    GByteArray *bytes;
    gsize taken;
} CordonSpool;

typedef struct CordonHttp2 {
    GMutex lock;
    CordonLink *link;
    nghttp2_session *nghttp2;
    gboolean serving; /* the peer is the guest */
    CordonPace pace;
    CordonBell bell;
    GHashTable *streams; /* those that are open, by id */
    GQueue arrived;      /* requests that have no thread yet */
    guint owned;         /* streams that have one, or are about to */
    GCond released;      /* that number has fallen */
    pthread_t thread;    /* toward a server */
    gboolean once;       /* it takes no new streams after one has closed */
    gboolean greeted;    /* the peer's first settings are here */
    GCond greeting;      /* they have come, or never will */
    gboolean over;
    GError *error; /* why, if the peer broke a rule */
} CordonHttp2;

typedef struct CordonStream {
    CordonHttp2 *session;
    gint32 id; /* 0 until our request has set out */
    CordonBell bell;
    gboolean owned, closed;
    guint32 code;        /* with which it was closed */
    const char *problem; /* what is wrong with the peer's message, or NULL */
    struct {
        GPtrArray *fields; /* of the head or trailers that are arriving */
        gsize fields_size;
        GPtrArray *head, *trailers;
        CordonSpool body;
        guint64 size; /* of all the body so far */
        gboolean bodiless, ended;
        gboolean wide; /* it has one of the large windows */
    } in;
    struct {
        GPtrArray *head, *trailers;
        CordonSpool body;
        gboolean flushed; /* nghttp2 may take what is here */
        gboolean ending, ended;
    } out;
} CordonStream;

void cordon_bell_ring(CordonBell *bell);
/* Call before looking at what may have changed. */
void cordon_bell_quiet(CordonBell *bell);

gsize cordon_spool_size(const CordonSpool *spool);
const guint8 *cordon_spool_front(const CordonSpool *spool);
void cordon_spool_drop(CordonSpool *spool, gsize size);

/* Returns: NULL if the gateway has too many streams, or no descriptor to spare. */
CordonStream *cordon_stream_new(CordonHttp2 *session);
void cordon_stream_free(CordonStream *stream);
/* Gives a stream that carries much a window to match, while few others have one. */
void cordon_stream_widen(CordonStream *stream);
/* Returns: @fields (CordonHeader) as nghttp2 takes them, valid while they are. */
nghttp2_nv *cordon_stream_pairs(const GPtrArray *fields);

CordonStream *cordon_http2_find(const CordonHttp2 *session, gint32 id);
/* Writes what the socket takes of all that is waiting. */
void cordon_http2_send(CordonHttp2 *session);
void cordon_http2_end(CordonHttp2 *session);
