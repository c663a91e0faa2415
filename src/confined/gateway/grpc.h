/* The little of gRPC that the gateway must know: its errors, and where its messages end. No I/O. */
#pragma once

#include "http/http.h"

typedef struct {
    guint prefix;    /* how much of a message's prefix has passed */
    guint32 pending; /* of the message; while its prefix passes, the length so far */
} CordonGrpcCursor;

gboolean cordon_grpc_is_carried_by(const CordonHttp *http);
/* Adds to @headers the error that means what the HTTP @status does. */
void cordon_grpc_add_error(GPtrArray *headers, guint status, const char *message);

/* Follows a body's next bytes. Returns: FALSE at a message that is compressed. */
gboolean cordon_grpc_advance(CordonGrpcCursor *cursor, const guint8 *bytes, gsize size);
gboolean cordon_grpc_is_between_messages(const CordonGrpcCursor *cursor);
