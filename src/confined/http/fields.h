/*
 * An HTTP/2 head is a list of fields. These turn it into the message that HTTP/1.1 gives, held to
 * the same rules, and back, so that nothing else need know which protocol carried it. No I/O.
 */
#pragma once

#include "http/http.h"

/* Fills the new @request or @response from @fields (CordonHeader). @ended: no body follows. */
gboolean cordon_fields_read_request(CordonHttp *request, const GPtrArray *fields, gboolean ended,
                                    GError **error);
gboolean cordon_fields_read_response(CordonHttp *response, const GPtrArray *fields, gboolean ended,
                                     GError **error);
gboolean cordon_fields_read_trailers(CordonHttp *response, const GPtrArray *fields, GError **error);

/* These return the fields to send. */
GPtrArray *cordon_fields_of_request(const CordonHttp *request, const char *authority, gboolean tls);
GPtrArray *cordon_fields_of_response(const CordonHttp *response);
GPtrArray *cordon_fields_of_trailers(const CordonHttp *response);
