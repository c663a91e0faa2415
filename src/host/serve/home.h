/*
 * What a server keeps between runs, in STATE/serve/N/:
 *
 *   lock                held while it runs
 *   server.json         its key and port, and the fingerprint of its policy
 *   sandboxes/ID.json   what it knows of each workspace that is its own
 *
 * Several may run at once, and none sees another's sandboxes.
 */
#pragma once

#include "base/json.h"

typedef struct {
    char *key;
    char *sandboxes; /* the folder */
    guint16 port;    /* the last that it listened on, or 0 */
    char *file;
    json_t *stored;
} CordonServeHome;

/*
 * Takes over from the stopped server that had the @port (0 for any) or else the @fingerprint, or
 * makes a new one. It is this process's until it ends.
 */
CordonServeHome *cordon_serve_home_claim(guint16 port, const char *fingerprint, GError **error);
gboolean cordon_serve_home_save(CordonServeHome *home, guint16 port, GError **error);

/* Returns: @prefix and @digits random hexadecimal digits, 64 at most. */
char *cordon_serve_random_name(const char *prefix, gsize digits, GError **error);
