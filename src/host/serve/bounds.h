/* What a client may ask for. docs/serve.md states each of these. */
#pragma once

#include <glib.h>

enum {
    CORDON_SERVE_CONNECTIONS = 1024,
    CORDON_SERVE_CALLS = 256, /* at once, in one sandbox */
    CORDON_SERVE_BODY = 8 * 1024 * 1024,
    CORDON_SERVE_UPLOAD_FILES = 10000,
    CORDON_SERVE_WORD = 128 * 1024 - 1, /* Linux passes no longer argument or variable */
    CORDON_SERVE_WORDS = 1024 * 1024,   /* a command's, with its variables */
    CORDON_SERVE_METADATA = 64 * 1024,
    CORDON_SERVE_HOSTS = 256,
    CORDON_SERVE_FORKS = 20,
    CORDON_SERVE_PAGE = 100,
    CORDON_SERVE_TIMEOUT_S = 24 * 60 * 60,
    CORDON_SERVE_STARTS_A_MINUTE = 600,
    CORDON_SERVE_KEPT_PER_RUNNING = 16 /* paused ones and snapshots included */
};

#define CORDON_SERVE_UPLOAD (G_GUINT64_CONSTANT(8) << 30)
