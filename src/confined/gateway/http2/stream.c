#include "gateway/http2/stream.h"

#include "base/error.h"
#include "base/mutex.h"
#include "gateway/http2/state.h"
#include "http/fields.h"

#define PIECE_MAX ((gsize)64 * 1024)

static gboolean is_closed(const CordonStream *stream)
{
    return stream->closed || stream->session->over;
}

/* What the socket does not take at once is left to the session's thread. */
static void send_now(CordonHttp2 *session)
{
    cordon_http2_send(session);
    if (session->link->queue->len > 0)
        cordon_bell_ring(&session->bell);
}

CordonStream *cordon_stream_open(CordonHttp2 *session)
{
    CORDON_HOLD(&session->lock);
    CordonStream *stream = cordon_stream_new(session);

    if (stream) {
        stream->owned = TRUE;
        session->owned++;
    }
    return stream;
}

static void reset(CordonStream *stream, guint32 code)
{
    CordonHttp2 *session = stream->session;

    g_hash_table_remove(session->streams, GINT_TO_POINTER(stream->id));
    if (stream->id != 0 && !is_closed(stream)) {
        nghttp2_submit_rst_stream(session->nghttp2, NGHTTP2_FLAG_NONE, stream->id, code);
        send_now(session);
    }
    stream->closed = TRUE;
}

void cordon_stream_close(CordonStream *stream)
{
    CordonHttp2 *session = stream->session;
    CORDON_HOLD(&session->lock);

    /* After a whole response, "no error" asks the client to stop its upload and keep the answer. */
    reset(stream, !session->serving   ? NGHTTP2_CANCEL
                  : stream->out.ended ? NGHTTP2_NO_ERROR
                                      : NGHTTP2_INTERNAL_ERROR);
    cordon_stream_free(stream);
    session->owned--;
    g_cond_signal(&session->released);
}

void cordon_stream_decline(CordonStream *stream)
{
    CORDON_HOLD(&stream->session->lock);

    reset(stream, NGHTTP2_REFUSED_STREAM);
}

static CordonRead read_head(CordonStream *stream, CordonHttp *http, GError **error)
{
    gboolean serving = stream->session->serving;

    /* A request that was cancelled before its turn costs nothing more. */
    if (!stream->in.head || (serving && is_closed(stream)))
        return is_closed(stream) ? CORDON_READ_ENDED : CORDON_READ_NOTHING;
    gboolean ok = (serving ? cordon_fields_read_request : cordon_fields_read_response)(
        http, stream->in.head, stream->in.bodiless, error);
    return ok ? CORDON_READ_SOME : CORDON_READ_MALFORMED;
}

static void take_body(CordonStream *stream, CordonHttp *http, gsize size)
{
    g_byte_array_append(http->body, cordon_spool_front(&stream->in.body), (guint)size);
    cordon_spool_drop(&stream->in.body, size);
    if (stream->in.ended || is_closed(stream))
        return;
    nghttp2_session_consume_stream(stream->session->nghttp2, stream->id, size);
    cordon_stream_widen(stream);
    send_now(stream->session);
}

static CordonRead read_body(CordonStream *stream, CordonHttp *http, GError **error)
{
    gboolean sized = http->framing == CORDON_FRAMING_LENGTH, ended = stream->in.ended;
    gsize size = MIN(cordon_spool_size(&stream->in.body), PIECE_MAX);

    if (sized && (ended ? stream->in.size != http->length : stream->in.size > http->length)) {
        cordon_fail(error, "the body is not as long as its Content-Length");
        return CORDON_READ_MALFORMED;
    }
    /* In HTTP/1.1 the last byte would complete a message that may yet prove malformed. */
    if (!ended && (size == 0 || (sized && stream->in.size == http->length)))
        return is_closed(stream) ? CORDON_READ_ENDED : CORDON_READ_NOTHING;
    if (size > 0)
        take_body(stream, http, size);
    if (!ended || cordon_spool_size(&stream->in.body) > 0)
        return CORDON_READ_SOME;
    if (stream->in.trailers && !cordon_fields_read_trailers(http, stream->in.trailers, error))
        return CORDON_READ_MALFORMED;
    http->stage = CORDON_HTTP_DONE;
    return CORDON_READ_SOME;
}

CordonRead cordon_stream_read(CordonStream *stream, CordonHttp *http, GError **error)
{
    CORDON_HOLD(&stream->session->lock);
    const GError *fault = stream->session->serving ? NULL : stream->session->error;

    if (stream->problem) {
        cordon_fail(error, "%s", stream->problem);
        return CORDON_READ_MALFORMED;
    }
    CordonRead result =
        (http->stage == CORDON_HTTP_HEAD ? read_head : read_body)(stream, http, error);
    if (result != CORDON_READ_ENDED || !fault)
        return result;
    cordon_fail(error, "%s", fault->message);
    return CORDON_READ_MALFORMED;
}

void cordon_stream_queue_head(CordonStream *stream, GPtrArray *fields)
{
    CORDON_HOLD(&stream->session->lock);

    stream->out.head = fields;
}

void cordon_stream_queue_body(CordonStream *stream, const guint8 *bytes, gsize size)
{
    CORDON_HOLD(&stream->session->lock);

    if (size == 0 || is_closed(stream))
        return;
    g_byte_array_append(stream->out.body.bytes, bytes, (guint)size);
    stream->out.flushed = FALSE;
}

void cordon_stream_queue_end(CordonStream *stream, GPtrArray *trailers)
{
    CORDON_HOLD(&stream->session->lock);

    stream->out.trailers = trailers;
    stream->out.ending = TRUE;
    stream->out.flushed = FALSE;
}

static ssize_t give_body(nghttp2_session *nghttp2, gint32 id, guint8 *buffer, size_t room,
                         guint32 *flags, G_GNUC_UNUSED nghttp2_data_source *source, void *data)
{
    CordonStream *stream = cordon_http2_find(data, id);

    if (!stream || !stream->out.flushed)
        return NGHTTP2_ERR_DEFERRED;
    CordonSpool *body = &stream->out.body;
    const GPtrArray *trailers = stream->out.trailers;
    gsize size = MIN(cordon_spool_size(body), room);
    if (size > 0) {
        memcpy(buffer, cordon_spool_front(body), size);
        cordon_spool_drop(body, size);
    } else if (!stream->out.ending) {
        return NGHTTP2_ERR_DEFERRED;
    }
    if (cordon_spool_size(body) > 0)
        return (ssize_t)size;
    cordon_bell_ring(&stream->bell);
    if (stream->out.ending)
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    if (stream->out.ending && trailers->len > 0) {
        g_autofree nghttp2_nv *pairs = cordon_stream_pairs(trailers);

        *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
        if (nghttp2_submit_trailer(nghttp2, id, pairs, trailers->len) != 0)
            return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    return (ssize_t)size;
}

static void submit_head(CordonStream *stream)
{
    static const nghttp2_data_provider provider = { .read_callback = give_body };
    CordonHttp2 *session = stream->session;
    g_autoptr(GPtrArray) head = g_steal_pointer(&stream->out.head);
    g_autofree nghttp2_nv *pairs = cordon_stream_pairs(head);
    /* gRPC tells an error from a reply by whether the head ends the stream. */
    gboolean alone = stream->out.ending && cordon_spool_size(&stream->out.body) == 0 &&
                     stream->out.trailers->len == 0;
    const nghttp2_data_provider *body = alone ? NULL : &provider;

    if (session->serving) {
        if (nghttp2_submit_response(session->nghttp2, stream->id, pairs, head->len, body) != 0)
            reset(stream, NGHTTP2_INTERNAL_ERROR);
        return;
    }
    gint32 id = nghttp2_submit_request(session->nghttp2, NULL, pairs, head->len, body, NULL);
    stream->closed = id < 0;
    if (id > 0) {
        stream->id = id;
        g_hash_table_insert(session->streams, GINT_TO_POINTER(id), stream);
    }
}

void cordon_stream_flush(CordonStream *stream)
{
    CORDON_HOLD(&stream->session->lock);

    if (is_closed(stream) || (stream->out.flushed && !stream->out.head))
        return;
    stream->out.flushed = TRUE;
    if (stream->out.head)
        submit_head(stream);
    else
        nghttp2_session_resume_data(stream->session->nghttp2, stream->id);
    send_now(stream->session);
}

void cordon_stream_invite(CordonStream *stream)
{
    static const nghttp2_nv go_on = { (guint8 *)":status", (guint8 *)"100", 7, 3 };
    CORDON_HOLD(&stream->session->lock);

    if (is_closed(stream))
        return;
    nghttp2_submit_headers(stream->session->nghttp2, NGHTTP2_FLAG_NONE, stream->id, NULL, &go_on, 1,
                           NULL);
    send_now(stream->session);
}

gboolean cordon_stream_is_drained(CordonStream *stream)
{
    CORDON_HOLD(&stream->session->lock);

    return is_closed(stream) || (!stream->out.head && cordon_spool_size(&stream->out.body) == 0 &&
                                 stream->out.ending == stream->out.ended);
}

gboolean cordon_stream_is_broken(CordonStream *stream)
{
    CORDON_HOLD(&stream->session->lock);

    return is_closed(stream) && !(stream->in.ended && stream->out.ended);
}

static gboolean was_declined(const CordonStream *stream)
{
    return stream->id == 0 || stream->code == NGHTTP2_REFUSED_STREAM ||
           stream->code == NGHTTP2_HTTP_1_1_REQUIRED;
}

const char *cordon_stream_reset_code(CordonStream *stream)
{
    CORDON_HOLD(&stream->session->lock);

    return stream->closed && !was_declined(stream) ? nghttp2_http2_strerror(stream->code) : NULL;
}

gboolean cordon_stream_was_declined(CordonStream *stream)
{
    CORDON_HOLD(&stream->session->lock);

    return was_declined(stream);
}

gboolean cordon_stream_wants_http1(CordonStream *stream)
{
    CORDON_HOLD(&stream->session->lock);

    return stream->code == NGHTTP2_HTTP_1_1_REQUIRED;
}

int cordon_stream_watch(const CordonStream *stream)
{
    return stream->bell.fd;
}

void cordon_stream_notice(CordonStream *stream)
{
    CORDON_HOLD(&stream->session->lock);

    cordon_bell_quiet(&stream->bell);
}
