/* A request and its response on an HTTP/2 connection, as used by the one thread that owns them. */
#pragma once

#include "http/http.h"

typedef struct CordonHttp2 CordonHttp2;
typedef struct CordonStream CordonStream;

/* Returns: a stream for a request to @session's server, or NULL if none can be spared. */
CordonStream *cordon_stream_open(CordonHttp2 *session);
/* Frees @stream, and resets it unless both of its messages are whole. */
void cordon_stream_close(CordonStream *stream);
/* Resets it in the way that tells a client to send its request again. */
void cordon_stream_decline(CordonStream *stream);

/* Moves what has arrived into @http, up to the next change of stage. */
CordonRead cordon_stream_read(CordonStream *stream, CordonHttp *http, GError **error);

/* These take their fields, and send nothing until the next flush. */
void cordon_stream_queue_head(CordonStream *stream, GPtrArray *fields);
void cordon_stream_queue_body(CordonStream *stream, const guint8 *bytes, gsize size);
void cordon_stream_queue_end(CordonStream *stream, GPtrArray *trailers);
void cordon_stream_flush(CordonStream *stream);
/* Sends "100 Continue". */
void cordon_stream_invite(CordonStream *stream);

/* Whether all that was queued has gone, or never will. */
gboolean cordon_stream_is_drained(CordonStream *stream);
/* Whether it was cut off before both of its messages had passed. */
gboolean cordon_stream_is_broken(CordonStream *stream);
/* Returns: the name of the code with which the server reset it, unless it declined it; or NULL. */
const char *cordon_stream_reset_code(CordonStream *stream);
/* Whether the server is known not to have acted on the request. */
gboolean cordon_stream_was_declined(CordonStream *stream);
/* Whether it will act only on one in HTTP/1.1. */
gboolean cordon_stream_wants_http1(CordonStream *stream);

/* Returns: a descriptor that is readable after any change, until cordon_stream_notice(). */
int cordon_stream_watch(const CordonStream *stream);
void cordon_stream_notice(CordonStream *stream);
