/*
 * One HTTP/1.1 message, parsed by llhttp and held to stricter rules than llhttp's own.
 *
 * No received byte is ever forwarded as it came, bodies aside: heads are written afresh from the
 * parsed fields, so the gateway and the server cannot disagree about where a request ends.
 */
#pragma once

#include <glib.h>

typedef struct {
    char *name, *value;
} CordonHeader;

typedef enum {
    CORDON_HTTP_HEAD,
    CORDON_HTTP_BODY,
    CORDON_HTTP_DONE
} CordonHttpStage;

typedef enum {
    CORDON_FRAMING_NONE, /* no body, or in a response one that ends with the connection */
    CORDON_FRAMING_LENGTH,
    CORDON_FRAMING_CHUNKED,
} CordonFraming;

/* Everything but @stage and @body is valid once the head is complete. */
typedef struct {
    CordonHttpStage stage;
    const char *method; /* of a request */
    guint status;       /* of a response */
    GString *text;      /* a request's target, a response's reason phrase */
    GPtrArray *headers; /* CordonHeader */
    CordonFraming framing;
    guint64 length;
    gboolean old_version; /* HTTP/1.0 */
    gboolean keep_alive;
    gboolean websocket; /* asks for that upgrade, or grants it */
    GByteArray *body;   /* decoded bytes that the caller has not yet removed */
    struct CordonHttpParser *parser;
} CordonHttp;

CordonHttp *cordon_http_new_request(void);
/* @to_head: it answers a HEAD request, so no body follows whatever its head says. */
CordonHttp *cordon_http_new_response(gboolean to_head);
void cordon_http_free(CordonHttp *http);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonHttp, cordon_http_free)

/* Parses @bytes, stopping early at a change of stage. Returns: how many it used, or -1. */
gssize cordon_http_feed(CordonHttp *http, const guint8 *bytes, gsize size, GError **error);

/* Returns: (transfer none): the first header of that name, in any case, or NULL. */
const char *cordon_http_get(const CordonHttp *http, const char *name);
void cordon_http_add(CordonHttp *http, const char *name, const char *value);
void cordon_http_remove(CordonHttp *http, const char *name);
/* Whether some server would take @header for one of @names, which are in lower case. */
gboolean cordon_header_is_among(const CordonHeader *header, const char *const *names);
/* Whether the body is compressed or otherwise encoded. */
gboolean cordon_http_is_encoded(const CordonHttp *http);

/* Appends the headers that are not about this hop, then ours for @framing. No blank line. */
void cordon_http_write_headers(const CordonHttp *http, CordonFraming framing, GString *head);
/* Appends a piece of a body to @out in that @framing, and if it is the @last, the body's end. */
void cordon_http_write_body(GByteArray *out, CordonFraming framing, const guint8 *bytes, gsize size,
                            gboolean last);
