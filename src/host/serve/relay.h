/*
 * One run of the guest's helper. What it writes goes to the client unread, a buffer at a time, so a
 * client that does not read stalls only its own call. The server learns nothing from it but the
 * exit status, which cordon-channel has checked, and escapes the reason that it gives.
 */
#pragma once

#include "serve/chore.h"
#include "serve/sandbox.h"

typedef struct CordonRelay CordonRelay;

/* Sends the order and any input. Waiting ends when the socket @client is closed by its peer. */
CordonRelay *cordon_relay_start(CordonSandbox *sandbox, const CordonChore *chore, int client,
                                GError **error);
/* Ends the helper. A command that it started goes on. */
void cordon_relay_free(CordonRelay *relay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonRelay, cordon_relay_free)

/* More input: as it is, or as one packet. */
gboolean cordon_relay_send(CordonRelay *relay, const void *bytes, gsize size, GError **error);
gboolean cordon_relay_send_packet(CordonRelay *relay, const void *bytes, gsize size,
                                  GError **error);

/* Ends the input, and waits for the first output or for success. Sets @empty for the second. */
gboolean cordon_relay_await(CordonRelay *relay, gboolean *empty, GError **error);
/* Returns: how many bytes came; 0 once it has succeeded; or -1. */
gssize cordon_relay_read(CordonRelay *relay, void *buffer, gsize size, GError **error);
