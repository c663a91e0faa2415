/* The tokens in a login's files. No I/O. */
#pragma once

#include <glib.h>

typedef struct {
    GPtrArray *values; /* those that are left in the files, each once; NULL-terminated */
    gint64 expiry;     /* the earliest that a file states, in seconds since the epoch; or 0 */
} CordonTokenSet;

CordonTokenSet *cordon_token_set_new(void);
void cordon_token_set_free(CordonTokenSet *tokens);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonTokenSet, cordon_token_set_free)

/* Adds the tokens of the file at @path. Returns: its @bytes, without any refresh token. */
GBytes *cordon_token_set_take(CordonTokenSet *tokens, const char *path, GBytes *bytes);
