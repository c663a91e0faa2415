/* Looking for a login's tokens in what the guest sends, however that is cut into pieces. No I/O. */
#pragma once

#include <glib.h>

#define CORDON_SIEVE_REASON "it carries the token of your login, which is for the provider only"

typedef struct CordonSieve CordonSieve;

CordonSieve *cordon_sieve_new(void);
void cordon_sieve_add(CordonSieve *sieve, const char *token);
/* Returns: a sieve for the same tokens, at the start of another stream. */
CordonSieve *cordon_sieve_copy(const CordonSieve *sieve);
void cordon_sieve_free(CordonSieve *sieve);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonSieve, cordon_sieve_free)

/* Whether a token is in @bytes, which are whole and no part of the stream. */
gboolean cordon_sieve_finds(const CordonSieve *sieve, const void *bytes, gsize size);
/* The same for a piece of a request's head, which may be percent-encoded in any way. */
gboolean cordon_sieve_finds_in_text(const CordonSieve *sieve, const char *text);

/* From now on the stream is a client's WebSocket frames, whose contents are masked. */
void cordon_sieve_expect_frames(CordonSieve *sieve);

/* Takes the stream's next piece. Returns: FALSE if that completes a token. */
gboolean cordon_sieve_feed(CordonSieve *sieve, const guint8 *bytes, gsize size);
/* Whether the stream is partway through a token, so that its @unsent bytes must wait for more. */
gboolean cordon_sieve_holds(const CordonSieve *sieve, gsize unsent);
