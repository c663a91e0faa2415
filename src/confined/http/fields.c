/*
 * nghttp2 has checked the order and presence of the fields. Whatever could change the meaning of
 * the HTTP/1.1 text that may be written from them is checked here again.
 */
#include "http/fields.h"

#include "base/error.h"

#include <llhttp.h>

#define NAME_BYTES G_CSET_a_2_z G_CSET_DIGITS "!#$%&'*+-.^_`|~"

/* llhttp's, and no others: a rule's WEBSOCKET, or "get", must not pass for a method. */
#define METHOD_NAME(number, name, text) #text,
static const char *const methods[] = { HTTP_METHOD_MAP(METHOD_NAME) };
static const char *const methods_with_body[] = { "POST", "PUT", "PATCH", NULL };

static gboolean check_field(const CordonHeader *field, GError **error)
{
    const char *name = field->name + (field->name[0] == ':');

    if (!name[0] || name[strspn(name, NAME_BYTES)])
        return cordon_fail(error, "a header's name is not a word in lower case");
    for (const char *next = field->value; *next; next++) {
        if (g_ascii_iscntrl(*next) && *next != '\t')
            return cordon_fail(error, "the head holds a control character");
    }
    return TRUE;
}

static gboolean copy_headers(GPtrArray *headers, const GPtrArray *fields, GError **error)
{
    for (guint i = 0; i < fields->len; i++) {
        const CordonHeader *field = fields->pdata[i];

        if (!check_field(field, error))
            return FALSE;
        if (field->name[0] != ':')
            g_strstrip(cordon_headers_add(headers, field->name, field->value)->value);
    }
    return TRUE;
}

/* HTTP/2 sends each cookie by itself, and HTTP/1.1 all in one header. */
static void join_cookies(CordonHttp *request)
{
    g_autoptr(GString) all = g_string_new(NULL);

    for (guint i = 0; i < request->headers->len; i++) {
        const CordonHeader *header = request->headers->pdata[i];

        if (g_str_equal(header->name, "cookie"))
            g_string_append_printf(all, "%s%s", all->len > 0 ? "; " : "", header->value);
    }
    cordon_http_remove(request, "cookie");
    if (all->len > 0)
        cordon_http_add(request, "cookie", all->str);
}

static gboolean read_framing(CordonHttp *http, gboolean ended, GError **error)
{
    const char *length = cordon_http_get(http, "content-length");

    if (cordon_http_get(http, "transfer-encoding"))
        return cordon_fail(error, "HTTP/2 has no Transfer-Encoding");
    if (length && !g_ascii_string_to_unsigned(length, 10, 0, G_MAXINT64, &http->length, NULL))
        return cordon_fail(error, "Content-Length is not a number");
    if (ended && http->length > 0 && !cordon_http_forbids_body(http))
        return cordon_fail(error, "the body is shorter than its Content-Length");
    http->framing = length  ? CORDON_FRAMING_LENGTH
                    : ended ? CORDON_FRAMING_NONE
                            : CORDON_FRAMING_CHUNKED;
    http->stage = ended || cordon_http_forbids_body(http) ? CORDON_HTTP_DONE : CORDON_HTTP_BODY;
    http->keep_alive = TRUE;
    return TRUE;
}

static gboolean read_method(CordonHttp *request, const char *method, GError **error)
{
    for (gsize i = 0; i < G_N_ELEMENTS(methods); i++) {
        if (g_strcmp0(method, methods[i]) == 0)
            request->method = methods[i];
    }
    return request->method || cordon_fail(error, "the method is unknown");
}

static gboolean read_authority(CordonHttp *request, const char *authority, GError **error)
{
    const char *host = cordon_http_get(request, "host");

    if (authority && !host)
        cordon_http_add(request, "host", authority);
    else if (authority && g_ascii_strcasecmp(host, authority) != 0)
        return cordon_fail(error, "the Host header and :authority differ");
    return TRUE;
}

gboolean cordon_fields_read_request(CordonHttp *request, const GPtrArray *fields, gboolean ended,
                                    GError **error)
{
    const char *path = cordon_headers_get(fields, ":path");

    if (!copy_headers(request->headers, fields, error) ||
        !read_method(request, cordon_headers_get(fields, ":method"), error) ||
        !read_authority(request, cordon_headers_get(fields, ":authority"), error) ||
        !read_framing(request, ended, error))
        return FALSE;
    join_cookies(request);
    g_string_assign(request->text, path ? path : "");
    /* HTTP/1.1 servers want to be told that such a body is empty. */
    if (ended && g_strv_contains(methods_with_body, request->method))
        request->framing = CORDON_FRAMING_LENGTH;
    return cordon_http_finish_request(request, error);
}

gboolean cordon_fields_read_response(CordonHttp *response, const GPtrArray *fields, gboolean ended,
                                     GError **error)
{
    const char *text = cordon_headers_get(fields, ":status");
    guint64 status;

    if (!text || !g_ascii_string_to_unsigned(text, 10, 200, 999, &status, NULL))
        return cordon_fail(error, "the status is not that of a final response");
    response->status = (guint)status;
    return copy_headers(response->headers, fields, error) &&
           cordon_http_check_count(response, error) && read_framing(response, ended, error);
}

gboolean cordon_fields_read_trailers(CordonHttp *response, const GPtrArray *fields, GError **error)
{
    return copy_headers(response->trailers, fields, error);
}

static GPtrArray *add_headers(GPtrArray *fields, const GPtrArray *headers)
{
    for (guint i = 0; i < headers->len; i++) {
        const CordonHeader *header = headers->pdata[i];

        if (!cordon_header_is_for_hop(header))
            cordon_headers_add(fields, header->name, header->value);
    }
    return fields;
}

static void add_number(GPtrArray *fields, const char *name, guint64 number)
{
    g_autofree char *text = g_strdup_printf("%" G_GUINT64_FORMAT, number);

    cordon_headers_add(fields, name, text);
}

GPtrArray *cordon_fields_of_request(const CordonHttp *request, const char *authority, gboolean tls)
{
    GPtrArray *fields = cordon_headers_new();

    cordon_headers_add(fields, ":method", request->method);
    cordon_headers_add(fields, ":scheme", tls ? "https" : "http");
    cordon_headers_add(fields, ":authority", authority);
    cordon_headers_add(fields, ":path", request->text->str);
    /* gRPC servers take this as proof that their trailers will arrive. */
    if (g_strcmp0(cordon_http_get(request, "te"), "trailers") == 0)
        cordon_headers_add(fields, "te", "trailers");
    if (request->framing == CORDON_FRAMING_LENGTH)
        add_number(fields, "content-length", request->length);
    return add_headers(fields, request->headers);
}

GPtrArray *cordon_fields_of_response(const CordonHttp *response)
{
    GPtrArray *fields = cordon_headers_new();

    add_number(fields, ":status", response->status);
    if (response->framing == CORDON_FRAMING_LENGTH && response->status != 204)
        add_number(fields, "content-length", response->length);
    return add_headers(fields, response->headers);
}

GPtrArray *cordon_fields_of_trailers(const CordonHttp *response)
{
    return add_headers(cordon_headers_new(), response->trailers);
}
