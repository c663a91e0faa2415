#include "http/http.h"

#include "base/error.h"

#include <llhttp.h>

#define HEADERS_MAX 200

typedef struct CordonHttpParser {
    llhttp_t llhttp;
    GString *name, *value; /* of the header being read */
    gsize head_size;
    guint8 previous; /* the head's last byte so far */
    gboolean to_head;
} Parser;

static const char *const hop_headers[] = {
    "connection",
    "content-length",
    "expect",
    "host",
    "keep-alive",
    "te",
    "transfer-encoding",
    "trailer",
    "http2-settings",
    "proxy-authorization",
    "upgrade",
    "proxy-connection",
    "alt-svc",
    NULL,
};

static int on_text(llhttp_t *llhttp, const char *bytes, size_t size)
{
    CordonHttp *http = llhttp->data;

    g_string_append_len(http->text, bytes, (gssize)size);
    return HPE_OK;
}

/* Trailers come through the header callbacks too, and are dropped. */
static int on_name(llhttp_t *llhttp, const char *bytes, size_t size)
{
    CordonHttp *http = llhttp->data;

    if (http->stage == CORDON_HTTP_HEAD)
        g_string_append_len(http->parser->name, bytes, (gssize)size);
    return HPE_OK;
}

static int on_value(llhttp_t *llhttp, const char *bytes, size_t size)
{
    CordonHttp *http = llhttp->data;

    if (http->stage == CORDON_HTTP_HEAD)
        g_string_append_len(http->parser->value, bytes, (gssize)size);
    return HPE_OK;
}

static int on_header(llhttp_t *llhttp)
{
    CordonHttp *http = llhttp->data;
    Parser *parser = http->parser;

    if (http->stage == CORDON_HTTP_HEAD)
        cordon_http_add(http, parser->name->str, g_strstrip(parser->value->str));
    g_string_truncate(parser->name, 0);
    g_string_truncate(parser->value, 0);
    return HPE_OK;
}

static int on_head(llhttp_t *llhttp)
{
    CordonHttp *http = llhttp->data;

    http->stage = CORDON_HTTP_BODY;
    return HPE_PAUSED;
}

static int on_body(llhttp_t *llhttp, const char *bytes, size_t size)
{
    CordonHttp *http = llhttp->data;

    g_byte_array_append(http->body, (const guint8 *)bytes, (guint)size);
    return HPE_OK;
}

static int on_end(llhttp_t *llhttp)
{
    CordonHttp *http = llhttp->data;

    http->stage = CORDON_HTTP_DONE;
    return HPE_PAUSED;
}

static const llhttp_settings_t callbacks = {
    .on_url = on_text,
    .on_status = on_text,
    .on_header_field = on_name,
    .on_header_value = on_value,
    .on_header_value_complete = on_header,
    .on_headers_complete = on_head,
    .on_body = on_body,
    .on_message_complete = on_end,
};

static void header_free(gpointer data)
{
    CordonHeader *header = data;

    g_free(header->name);
    g_free(header->value);
    g_free(header);
}

GPtrArray *cordon_headers_new(void)
{
    return g_ptr_array_new_with_free_func(header_free);
}

static CordonHttp *http_new(llhttp_type_t type, gboolean to_head)
{
    CordonHttp *http = g_new0(CordonHttp, 1);
    Parser *parser = g_new0(Parser, 1);

    llhttp_init(&parser->llhttp, type, &callbacks);
    parser->llhttp.data = http;
    parser->name = g_string_new(NULL);
    parser->value = g_string_new(NULL);
    parser->to_head = to_head;
    http->parser = parser;
    http->text = g_string_new(NULL);
    http->headers = cordon_headers_new();
    http->trailers = cordon_headers_new();
    http->body = g_byte_array_new();
    return http;
}

CordonHttp *cordon_http_new_request(void)
{
    return http_new(HTTP_REQUEST, FALSE);
}

CordonHttp *cordon_http_new_response(gboolean to_head)
{
    return http_new(HTTP_RESPONSE, to_head);
}

void cordon_http_free(CordonHttp *http)
{
    g_string_free(http->parser->name, TRUE);
    g_string_free(http->parser->value, TRUE);
    g_free(http->parser);
    g_string_free(http->text, TRUE);
    g_ptr_array_unref(http->headers);
    g_ptr_array_unref(http->trailers);
    g_byte_array_unref(http->body);
    g_free(http);
}

/* Some versions of llhttp let folded lines and stray control characters through. */
static gboolean check_head_bytes(Parser *parser, const guint8 *bytes, gsize size, GError **error)
{
    for (gsize i = 0; i < size; i++) {
        guint8 byte = bytes[i];

        if ((parser->previous == '\r') != (byte == '\n'))
            return cordon_fail(error, "a line does not end in CR LF");
        if (parser->previous == '\n' && (byte == ' ' || byte == '\t'))
            return cordon_fail(error, "a header is folded");
        if (g_ascii_iscntrl(byte) && byte != '\r' && byte != '\n' && byte != '\t')
            return cordon_fail(error, "the head holds a control character");
        parser->previous = byte;
    }
    parser->head_size += size;
    return TRUE;
}

static guint count_headers(const CordonHttp *http, const char *name)
{
    guint count = 0;

    for (guint i = 0; i < http->headers->len; i++) {
        const CordonHeader *header = http->headers->pdata[i];
        count += g_ascii_strcasecmp(header->name, name) == 0;
    }
    return count;
}

static gboolean header_is(const CordonHttp *http, const char *name, const char *value)
{
    return count_headers(http, name) == 1 &&
           g_ascii_strcasecmp(cordon_http_get(http, name), value) == 0;
}

static gboolean read_framing(CordonHttp *http, GError **error)
{
    const llhttp_t *llhttp = &http->parser->llhttp;

    if (cordon_http_get(http, "transfer-encoding")) {
        if (!header_is(http, "transfer-encoding", "chunked") || !(llhttp->flags & F_CHUNKED) ||
            cordon_http_get(http, "content-length") || http->old_version)
            return cordon_fail(error, "Transfer-Encoding is not plain chunked");
        http->framing = CORDON_FRAMING_CHUNKED;
    } else if (llhttp->flags & F_CONTENT_LENGTH) {
        http->framing = CORDON_FRAMING_LENGTH;
        http->length = llhttp->content_length;
    }
    return TRUE;
}

gboolean cordon_http_check_count(const CordonHttp *http, GError **error)
{
    return http->headers->len <= HEADERS_MAX ||
           cordon_fail(error, "there are more than %d headers", HEADERS_MAX);
}

gboolean cordon_http_finish_request(CordonHttp *request, GError **error)
{
    if (!cordon_http_check_count(request, error))
        return FALSE;
    if (request->text->str[0] != '/' || g_str_equal(request->method, "CONNECT"))
        return cordon_fail(error, "the target is not a path; cordon needs no proxy setting");
    for (const char *next = request->text->str; *next; next++) {
        if (!g_ascii_isgraph(*next) || *next == '#')
            return cordon_fail(error, "the target holds a character that must be escaped");
    }
    guint hosts = count_headers(request, "host");
    if (hosts > 1 || (hosts == 0 && !request->old_version))
        return cordon_fail(error, "there must be exactly one Host header");
    if (request->framing != CORDON_FRAMING_CHUNKED && request->length == 0)
        request->stage = CORDON_HTTP_DONE;
    request->websocket &= request->stage == CORDON_HTTP_DONE && g_str_equal(request->method, "GET");
    return TRUE;
}

gboolean cordon_http_forbids_body(const CordonHttp *http)
{
    return !http->method && (http->parser->to_head || http->status < 200 || http->status == 204 ||
                             http->status == 304);
}

static gboolean finish_response_head(CordonHttp *http, GError **error)
{
    http->status = http->parser->llhttp.status_code;
    if (!cordon_http_check_count(http, error))
        return FALSE;
    if (http->status < 100)
        return cordon_fail(error, "the status is below 100");
    if (cordon_http_forbids_body(http) ||
        (http->framing == CORDON_FRAMING_LENGTH && http->length == 0))
        http->stage = CORDON_HTTP_DONE;
    else if (http->framing == CORDON_FRAMING_NONE)
        http->keep_alive = FALSE;
    return TRUE;
}

static gboolean finish_head(CordonHttp *http, GError **error)
{
    llhttp_t *llhttp = &http->parser->llhttp;

    if (llhttp->http_major != 1)
        return cordon_fail(error, "the version is not HTTP/1.0 or HTTP/1.1");
    for (guint i = 0; i < http->headers->len; i++) {
        const CordonHeader *header = http->headers->pdata[i];
        if (header->name[0] == '\0' || strpbrk(header->name, " \t"))
            return cordon_fail(error, "a header's name is empty or holds a space");
    }
    http->old_version = llhttp->http_minor == 0;
    http->keep_alive = !http->old_version && !(llhttp->flags & F_CONNECTION_CLOSE);
    http->websocket = llhttp->upgrade && header_is(http, "upgrade", "websocket");
    if (!read_framing(http, error))
        return FALSE;
    if (llhttp->type == HTTP_RESPONSE)
        return finish_response_head(http, error);
    http->method = llhttp_method_name(llhttp->method);
    return cordon_http_finish_request(http, error);
}

gssize cordon_http_feed(CordonHttp *http, const guint8 *bytes, gsize size, GError **error)
{
    Parser *parser = http->parser;
    gboolean in_head = http->stage == CORDON_HTTP_HEAD;

    g_assert(http->stage != CORDON_HTTP_DONE);
    if (in_head && parser->head_size == CORDON_HTTP_HEAD_MAX) {
        cordon_fail(error, "the head is larger than %zu KiB", CORDON_HTTP_HEAD_MAX / 1024);
        return -1;
    }
    if (in_head)
        size = MIN(size, CORDON_HTTP_HEAD_MAX - parser->head_size);

    llhttp_errno_t result = llhttp_execute(&parser->llhttp, (const char *)bytes, size);
    if (result == HPE_PAUSED) {
        size = (gsize)(llhttp_get_error_pos(&parser->llhttp) - (const char *)bytes);
        llhttp_resume(&parser->llhttp);
    } else if (result != HPE_OK) {
        cordon_fail(error, "%s", llhttp_get_error_reason(&parser->llhttp));
        return -1;
    }
    if (in_head && !check_head_bytes(parser, bytes, size, error))
        return -1;
    if (in_head && http->stage != CORDON_HTTP_HEAD && !finish_head(http, error))
        return -1;
    return (gssize)size;
}

const char *cordon_headers_get(const GPtrArray *headers, const char *name)
{
    for (guint i = 0; i < headers->len; i++) {
        const CordonHeader *header = headers->pdata[i];
        if (g_ascii_strcasecmp(header->name, name) == 0)
            return header->value;
    }
    return NULL;
}

CordonHeader *cordon_headers_add(GPtrArray *headers, const char *name, const char *value)
{
    CordonHeader *header = g_new(CordonHeader, 1);

    header->name = g_strdup(name);
    header->value = g_strdup(value);
    g_ptr_array_add(headers, header);
    return header;
}

void cordon_headers_remove(GPtrArray *headers, const char *name)
{
    for (guint i = headers->len; i-- > 0;) {
        const CordonHeader *header = headers->pdata[i];
        if (g_ascii_strcasecmp(header->name, name) == 0)
            g_ptr_array_remove_index(headers, i);
    }
}

const char *cordon_http_get(const CordonHttp *http, const char *name)
{
    return cordon_headers_get(http->headers, name);
}

void cordon_http_add(CordonHttp *http, const char *name, const char *value)
{
    cordon_headers_add(http->headers, name, value);
}

void cordon_http_remove(CordonHttp *http, const char *name)
{
    cordon_headers_remove(http->headers, name);
}

gboolean cordon_http_is_encoded(const CordonHttp *http)
{
    return cordon_http_get(http, "content-encoding") &&
           !header_is(http, "content-encoding", "identity");
}

gboolean cordon_header_is_among(const CordonHeader *header, const char *const *names)
{
    /* Servers in the manner of CGI read Content_Length as Content-Length. */
    g_autofree char *plain = g_strdelimit(g_ascii_strdown(header->name, -1), "_", '-');

    return g_strv_contains(names, plain);
}

gboolean cordon_header_is_for_hop(const CordonHeader *header)
{
    return cordon_header_is_among(header, hop_headers);
}

void cordon_http_write_headers(const CordonHttp *http, CordonFraming framing, GString *head)
{
    for (guint i = 0; i < http->headers->len; i++) {
        const CordonHeader *header = http->headers->pdata[i];
        if (!cordon_header_is_for_hop(header))
            g_string_append_printf(head, "%s: %s\r\n", header->name, header->value);
    }
    if (framing == CORDON_FRAMING_LENGTH)
        g_string_append_printf(head, "Content-Length: %" G_GUINT64_FORMAT "\r\n", http->length);
    else if (framing == CORDON_FRAMING_CHUNKED)
        g_string_append(head, "Transfer-Encoding: chunked\r\n");
    if (http->websocket)
        g_string_append(head, "Connection: Upgrade\r\nUpgrade: websocket\r\n");
}

static void append_text(GByteArray *out, const char *text)
{
    g_byte_array_append(out, (const guint8 *)text, (guint)strlen(text));
}

void cordon_http_write_body(GByteArray *out, CordonFraming framing, const guint8 *bytes, gsize size,
                            gboolean last)
{
    if (framing != CORDON_FRAMING_CHUNKED) {
        g_byte_array_append(out, bytes, (guint)size);
        return;
    }
    if (size > 0) {
        char line[24];

        g_snprintf(line, sizeof line, "%zx\r\n", size);
        append_text(out, line);
        g_byte_array_append(out, bytes, (guint)size);
        append_text(out, "\r\n");
    }
    if (last)
        append_text(out, "0\r\n\r\n");
}
