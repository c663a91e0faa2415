#include "gateway/http2/events.h"

#include "base/error.h"

/* What HTTP/2 counts for a field besides its text, so that empty ones are not free. */
#define FIELD_OVERHEAD 32
/* A head that is too large gets an answer. One that unpacks to this is not unpacked further. */
#define HEAD_BOMB (4 * CORDON_HTTP_HEAD_MAX)

static void note_error(CordonHttp2 *session, const char *reason)
{
    if (!session->error)
        cordon_fail(&session->error, "%s", reason);
}

void cordon_http2_dismiss(CordonHttp2 *session, GError *error)
{
    note_error(session, error->message);
    g_error_free(error);
    nghttp2_session_terminate_session(session->nghttp2, NGHTTP2_ENHANCE_YOUR_CALM);
}

/* Tells the stream's thread of a change, or asks for a thread if it has none. */
static void announce(CordonStream *stream)
{
    CordonHttp2 *session = stream->session;

    cordon_bell_ring(&stream->bell);
    if (stream->owned)
        return;
    stream->owned = TRUE;
    session->owned++;
    g_queue_push_tail(&session->arrived, stream);
    cordon_bell_ring(&session->bell);
}

static int on_begin_headers(nghttp2_session *nghttp2, const nghttp2_frame *frame, void *data)
{
    CordonHttp2 *session = data;

    if (frame->headers.cat != NGHTTP2_HCAT_REQUEST)
        return 0;
    CordonStream *stream = cordon_stream_new(session);
    if (!stream) {
        nghttp2_submit_rst_stream(nghttp2, NGHTTP2_FLAG_NONE, frame->hd.stream_id,
                                  NGHTTP2_REFUSED_STREAM);
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    stream->id = frame->hd.stream_id;
    g_hash_table_insert(session->streams, GINT_TO_POINTER(stream->id), stream);
    return 0;
}

/* nghttp2 ends both texts with a NUL. */
static int on_header(G_GNUC_UNUSED nghttp2_session *nghttp2, const nghttp2_frame *frame,
                     const guint8 *name, size_t name_size, const guint8 *value, size_t value_size,
                     G_GNUC_UNUSED guint8 flags, void *data)
{
    CordonStream *stream = cordon_http2_find(data, frame->hd.stream_id);
    GError *error = NULL;

    if (!stream)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    stream->in.fields_size += name_size + value_size + FIELD_OVERHEAD;
    if (stream->in.fields_size > HEAD_BOMB) {
        cordon_fail(&error, "a head unpacks to more than %zu KiB", HEAD_BOMB / 1024);
        cordon_http2_dismiss(data, error);
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    if (stream->in.fields_size > CORDON_HTTP_HEAD_MAX)
        stream->problem = "the head is larger than 64 KiB";
    else if (memchr(name, '\0', name_size) || memchr(value, '\0', value_size))
        stream->problem = "the head holds a control character";
    else
        cordon_headers_add(stream->in.fields, (const char *)name, (const char *)value);
    return 0;
}

static void take_fields(CordonStream *stream, gboolean last)
{
    g_autoptr(GPtrArray) fields = stream->in.fields;
    const char *status = cordon_headers_get(fields, ":status");

    stream->in.fields = cordon_headers_new();
    stream->in.fields_size = 0;
    if (status && status[0] == '1')
        return;
    if (!stream->in.head) {
        stream->in.head = g_steal_pointer(&fields);
        stream->in.bodiless = last;
    } else if (!stream->session->serving && !stream->in.trailers) {
        /* A request's trailers are dropped: they come after it has been judged. */
        stream->in.trailers = g_steal_pointer(&fields);
    }
}

static int on_frame(G_GNUC_UNUSED nghttp2_session *nghttp2, const nghttp2_frame *frame, void *data)
{
    CordonHttp2 *session = data;
    CordonStream *stream = cordon_http2_find(session, frame->hd.stream_id);
    gboolean last = (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;

    if (frame->hd.type == NGHTTP2_SETTINGS) {
        session->greeted = TRUE;
        g_cond_broadcast(&session->greeting);
    }
    if (!stream || (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA))
        return 0;
    if (frame->hd.type == NGHTTP2_HEADERS)
        take_fields(stream, last);
    stream->in.ended |= last;
    announce(stream);
    return 0;
}

/* Only a stream's own window is held back, so that one slow reader does not stall the others. */
static int on_data(nghttp2_session *nghttp2, G_GNUC_UNUSED guint8 flags, gint32 id,
                   const guint8 *bytes, size_t size, void *data)
{
    CordonHttp2 *session = data;
    CordonStream *stream = cordon_http2_find(session, id);

    nghttp2_session_consume_connection(nghttp2, size);
    if (!stream)
        return 0;
    g_byte_array_append(stream->in.body.bytes, bytes, (guint)size);
    stream->in.size += size;
    cordon_pace_count_work(&session->pace);
    cordon_bell_ring(&stream->bell);
    return 0;
}

static void note_reset(CordonHttp2 *session, CordonStream *stream, guint32 code)
{
    GError *error = NULL;

    if (code == NGHTTP2_NO_ERROR || code == NGHTTP2_INTERNAL_ERROR || code == NGHTTP2_CANCEL)
        return;
    if (!cordon_pace_count_reset(&session->pace, &error))
        cordon_http2_dismiss(session, error);
    if (stream && !stream->in.ended) {
        stream->problem = "a header, a length or a frame breaks the rules of HTTP/2";
        announce(stream);
    }
}

static int on_sent(G_GNUC_UNUSED nghttp2_session *nghttp2, const nghttp2_frame *frame, void *data)
{
    CordonHttp2 *session = data;
    CordonStream *stream = cordon_http2_find(session, frame->hd.stream_id);

    if (frame->hd.type == NGHTTP2_RST_STREAM)
        note_reset(session, stream, frame->rst_stream.error_code);
    if (frame->hd.type == NGHTTP2_GOAWAY && frame->goaway.error_code != NGHTTP2_NO_ERROR)
        note_error(session, nghttp2_http2_strerror(frame->goaway.error_code));
    if (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA)
        return 0;
    cordon_pace_count_work(&session->pace);
    if (stream && frame->hd.flags & NGHTTP2_FLAG_END_STREAM) {
        stream->out.ended = TRUE;
        cordon_bell_ring(&stream->bell);
    }
    return 0;
}

static int on_close(nghttp2_session *nghttp2, gint32 id, guint32 code, void *data)
{
    CordonHttp2 *session = data;
    CordonStream *stream = cordon_http2_find(session, id);

    if (session->once)
        nghttp2_submit_goaway(nghttp2, NGHTTP2_FLAG_NONE,
                              nghttp2_session_get_last_proc_stream_id(nghttp2), NGHTTP2_NO_ERROR,
                              NULL, 0);
    session->once = FALSE;
    if (!stream)
        return 0;
    g_hash_table_remove(session->streams, GINT_TO_POINTER(id));
    stream->closed = TRUE;
    stream->code = code;
    if (stream->owned)
        cordon_bell_ring(&stream->bell);
    else
        cordon_stream_free(stream);
    return 0;
}

nghttp2_session_callbacks *cordon_http2_callbacks_new(void)
{
    nghttp2_session_callbacks *callbacks;

    if (nghttp2_session_callbacks_new(&callbacks) != 0)
        g_error("nghttp2 is out of memory");
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    return callbacks;
}
