#include "gateway/http2/state.h"

#include "os/os.h"

#include <unistd.h>

/* These bound the whole gateway's threads and memory, however many connections the guest opens. */
#define GUEST_STREAMS_MAX 1024
#define WIDE_STREAMS_MAX 16
#define WIDE_WINDOW (4 * 1024 * 1024)
#define WIDE_AFTER ((guint64)256 * 1024)

#define BATCH_SIZE (64 * 1024)
#define SPOOL_KEPT (128 * 1024)

static gint guest_streams, wide_streams;

void cordon_bell_ring(CordonBell *bell)
{
    if (!bell->rung)
        cordon_os_event_raise(bell->fd);
    bell->rung = TRUE;
}

void cordon_bell_quiet(CordonBell *bell)
{
    if (bell->rung)
        cordon_os_event_lower(bell->fd);
    bell->rung = FALSE;
}

gsize cordon_spool_size(const CordonSpool *spool)
{
    return spool->bytes->len - spool->taken;
}

const guint8 *cordon_spool_front(const CordonSpool *spool)
{
    return spool->bytes->data + spool->taken;
}

void cordon_spool_drop(CordonSpool *spool, gsize size)
{
    spool->taken += size;
    if (spool->taken < cordon_spool_size(spool))
        return;
    g_byte_array_remove_range(spool->bytes, 0, (guint)spool->taken);
    /* A whole model request may have passed through, and its reply can take minutes. */
    if (spool->bytes->len == 0 && spool->taken > SPOOL_KEPT)
        g_free(g_byte_array_steal(spool->bytes, NULL));
    spool->taken = 0;
}

static gboolean take_one(gint *count, gint limit)
{
    if (g_atomic_int_add(count, 1) < limit)
        return TRUE;
    g_atomic_int_add(count, -1);
    return FALSE;
}

CordonStream *cordon_stream_new(CordonHttp2 *session)
{
    int bell = cordon_os_event();

    if (bell < 0)
        return NULL;
    if (session->serving && !take_one(&guest_streams, GUEST_STREAMS_MAX)) {
        close(bell);
        return NULL;
    }
    CordonStream *stream = g_new0(CordonStream, 1);
    stream->session = session;
    stream->bell.fd = bell;
    stream->in.fields = cordon_headers_new();
    stream->in.body.bytes = g_byte_array_new();
    stream->out.body.bytes = g_byte_array_new();
    return stream;
}

void cordon_stream_free(CordonStream *stream)
{
    if (stream->session->serving)
        g_atomic_int_add(&guest_streams, -1);
    if (stream->in.wide)
        g_atomic_int_add(&wide_streams, -1);
    close(stream->bell.fd);
    g_ptr_array_unref(stream->in.fields);
    g_clear_pointer(&stream->in.head, g_ptr_array_unref);
    g_clear_pointer(&stream->in.trailers, g_ptr_array_unref);
    g_clear_pointer(&stream->out.head, g_ptr_array_unref);
    g_clear_pointer(&stream->out.trailers, g_ptr_array_unref);
    g_byte_array_unref(stream->in.body.bytes);
    g_byte_array_unref(stream->out.body.bytes);
    g_free(stream);
}

void cordon_stream_widen(CordonStream *stream)
{
    if (stream->in.wide || stream->in.size < WIDE_AFTER ||
        !take_one(&wide_streams, WIDE_STREAMS_MAX))
        return;
    stream->in.wide = TRUE;
    nghttp2_session_set_local_window_size(stream->session->nghttp2, NGHTTP2_FLAG_NONE, stream->id,
                                          WIDE_WINDOW);
}

nghttp2_nv *cordon_stream_pairs(const GPtrArray *fields)
{
    nghttp2_nv *pairs = g_new(nghttp2_nv, fields->len);

    /* Were a key indexed, a request's size would tell whether the guest's own header equals it. */
    for (guint i = 0; i < fields->len; i++) {
        const CordonHeader *field = fields->pdata[i];

        pairs[i] = (nghttp2_nv){ (guint8 *)field->name, (guint8 *)field->value, strlen(field->name),
                                 strlen(field->value),
                                 field->name[0] == ':' ? 0 : NGHTTP2_NV_FLAG_NO_INDEX };
    }
    return pairs;
}

CordonStream *cordon_http2_find(const CordonHttp2 *session, gint32 id)
{
    return g_hash_table_lookup(session->streams, GINT_TO_POINTER(id));
}

/* Returns: whether there was anything to queue. */
static gboolean queue_frames(CordonHttp2 *session)
{
    CordonLink *link = session->link;

    while (!session->over && link->queue->len < BATCH_SIZE) {
        const guint8 *frame;
        gssize size = nghttp2_session_mem_send(session->nghttp2, &frame);

        if (size < 0)
            cordon_http2_end(session);
        if (size <= 0)
            break;
        cordon_link_queue(link, frame, (gsize)size);
    }
    return link->queue->len > 0;
}

void cordon_http2_send(CordonHttp2 *session)
{
    while (cordon_link_flush(session->link) && queue_frames(session))
        continue;
    /* A server that has stopped listening may have replies on the way. */
    if ((session->serving && session->link->broken) ||
        (!nghttp2_session_want_read(session->nghttp2) &&
         !nghttp2_session_want_write(session->nghttp2)))
        cordon_http2_end(session);
}

void cordon_http2_end(CordonHttp2 *session)
{
    GHashTableIter iter;
    gpointer item;

    session->over = TRUE;
    g_cond_broadcast(&session->greeting);
    cordon_bell_ring(&session->bell);
    g_hash_table_iter_init(&iter, session->streams);
    while (g_hash_table_iter_next(&iter, NULL, &item))
        cordon_bell_ring(&((CordonStream *)item)->bell);
}
