/* The HTTP server: libmicrohttpd, with a thread for each connection, so that a call may block. */
#pragma once

#include "serve/api.h"

/* Returns: a socket that listens on 127.0.0.1, or -1. A @port of 0 is replaced by a free one. */
int cordon_serve_http_listen(guint16 *port, GError **error);
/* Takes @listener, and serves until the process ends. @api must last as long. */
gboolean cordon_serve_http_start(int listener, const CordonApi *api, GError **error);
