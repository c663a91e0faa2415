/* What happens to a request bound for a host that has secrets, and to its reply. No I/O. */
#pragma once

#include "http/http.h"

/* A login's token has no name, and is its own placeholder. */
typedef struct {
    const char *name, *placeholder, *value;
} CordonKey;

/* Refuses a request that carries any credential but the placeholders of @keys (CordonKey). */
gboolean cordon_credentials_check(const CordonHttp *request, const GArray *keys, GError **error);

/* Puts @key's value in place of its placeholder in every header. Returns: whether it was there. */
gboolean cordon_credentials_swap(CordonHttp *request, const CordonKey *key);

/* Overwrites real values with as many stars, so that no length changes. */
typedef struct CordonBlanker CordonBlanker;

CordonBlanker *cordon_blanker_new(const GArray *keys);
void cordon_blanker_add(CordonBlanker *blanker, const char *value);
void cordon_blanker_free(CordonBlanker *blanker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonBlanker, cordon_blanker_free)

void cordon_blanker_blank(const CordonBlanker *blanker, void *bytes, gsize size);

/*
 * Blanks a piece of a stream. Returns: how many bytes may be sent. The rest is an unfinished word,
 * which must begin the next piece.
 */
gsize cordon_blanker_blank_piece(const CordonBlanker *blanker, guint8 *bytes, gsize size);
