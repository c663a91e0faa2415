/*
 * One HTTP message. HTTP/1.1 is parsed here, by llhttp, and held to stricter rules than llhttp's
 * own; fields.h makes the same message of HTTP/2.
 *
 * No received byte is ever forwarded as it came, bodies aside: heads are written afresh from the
 * parsed fields, so the gateway and the server cannot disagree about where a request ends.
 */
#pragma once

#include <glib.h>

#define CORDON_HTTP_HEAD_MAX ((gsize)64 * 1024)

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

/* What came of an attempt to read more of a message. */
typedef enum {
    CORDON_READ_NOTHING, /* yet */
    CORDON_READ_SOME,
    CORDON_READ_ENDED,     /* nothing more will arrive */
    CORDON_READ_MALFORMED, /* with an error */
} CordonRead;

/* Everything but @stage and @body is valid once the head is complete. */
typedef struct {
    CordonHttpStage stage;
    const char *method;  /* of a request */
    guint status;        /* of a response */
    GString *text;       /* a request's target, a response's reason phrase */
    GPtrArray *headers;  /* CordonHeader */
    GPtrArray *trailers; /* the same, of an HTTP/2 response that is done */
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

/* The checks on a head that both protocols share. */
gboolean cordon_http_check_count(const CordonHttp *http, GError **error);
gboolean cordon_http_finish_request(CordonHttp *request, GError **error);
/* Whether this is a response that has no body, whatever its headers say. */
gboolean cordon_http_forbids_body(const CordonHttp *http);

/* A list of CordonHeader. Names are compared in any case. */
GPtrArray *cordon_headers_new(void);
/* Returns: (transfer none): the first value of that name, or NULL. */
const char *cordon_headers_get(const GPtrArray *headers, const char *name);
/* Returns: (transfer none): the new header. */
CordonHeader *cordon_headers_add(GPtrArray *headers, const char *name, const char *value);
void cordon_headers_remove(GPtrArray *headers, const char *name);

/* The same for a message's headers. */
const char *cordon_http_get(const CordonHttp *http, const char *name);
void cordon_http_add(CordonHttp *http, const char *name, const char *value);
void cordon_http_remove(CordonHttp *http, const char *name);
/* Whether some server would take @header for one of @names, which are in lower case. */
gboolean cordon_header_is_among(const CordonHeader *header, const char *const *names);
/* Whether @header describes one connection, or a framing that we replace with our own. */
gboolean cordon_header_is_for_hop(const CordonHeader *header);
/* Whether the body is compressed or otherwise encoded. */
gboolean cordon_http_is_encoded(const CordonHttp *http);

/* Appends the headers that are not about this hop, then ours for @framing. No blank line. */
void cordon_http_write_headers(const CordonHttp *http, CordonFraming framing, GString *head);
/* Appends a piece of a body to @out in that @framing, and if it is the @last, the body's end. */
void cordon_http_write_body(GByteArray *out, CordonFraming framing, const guint8 *bytes, gsize size,
                            gboolean last);
