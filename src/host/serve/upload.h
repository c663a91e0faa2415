/* The body of POST /files, passed to the guest as it comes. */
#pragma once

#include "serve/relay.h"

#include <microhttpd.h>

typedef struct CordonUpload CordonUpload;

/* @chore and @relay, which was started for it, must outlast it. */
CordonUpload *cordon_upload_new(struct MHD_Connection *connection, const CordonCall *call,
                                const CordonChore *chore, CordonRelay *relay, GError **error);
void cordon_upload_free(CordonUpload *upload);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonUpload, cordon_upload_free)

gboolean cordon_upload_feed(CordonUpload *upload, const char *bytes, gsize size, GError **error);
gboolean cordon_upload_finish(CordonUpload *upload, GError **error);
