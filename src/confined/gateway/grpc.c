#include "gateway/grpc.h"

#include <string.h>

#define TYPE "application/grpc"
/* A byte that says whether the message is compressed, and four for its length. */
#define PREFIX_SIZE 5

#define INVALID_ARGUMENT "3"
#define PERMISSION_DENIED "7"
#define RESOURCE_EXHAUSTED "8"
#define UNAVAILABLE "14"

gboolean cordon_grpc_is_carried_by(const CordonHttp *http)
{
    const char *type = cordon_http_get(http, "content-type");

    /* The type may also end there: strchr() finds the NUL. */
    return type && g_ascii_strncasecmp(type, TYPE, strlen(TYPE)) == 0 &&
           strchr("+;", type[strlen(TYPE)]);
}

void cordon_grpc_add_error(GPtrArray *headers, guint status, const char *message)
{
    g_autofree char *escaped = g_uri_escape_string(message, " !\"$&'()*+,/:;=?@", FALSE);

    cordon_headers_add(headers, "grpc-status",
                       status >= 500   ? UNAVAILABLE
                       : status == 413 ? RESOURCE_EXHAUSTED
                       : status == 403 ? PERMISSION_DENIED
                                       : INVALID_ARGUMENT);
    cordon_headers_add(headers, "grpc-message", escaped);
}

gboolean cordon_grpc_advance(CordonGrpcCursor *cursor, const guint8 *bytes, gsize size)
{
    for (gsize done = 0; done < size;) {
        if (cursor->prefix == PREFIX_SIZE) {
            guint32 passed = (guint32)MIN(cursor->pending, size - done);

            cursor->pending -= passed;
            done += passed;
        } else if (cursor->prefix++ > 0) {
            cursor->pending = cursor->pending << 8 | bytes[done++];
        } else if (bytes[done++] != 0) {
            return FALSE;
        }
        if (cursor->prefix == PREFIX_SIZE && cursor->pending == 0)
            cursor->prefix = 0;
    }
    return TRUE;
}

gboolean cordon_grpc_is_between_messages(const CordonGrpcCursor *cursor)
{
    return cursor->prefix == 0;
}
