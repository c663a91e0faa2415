/*
 * Who is let in. A request proves that its sender has the server's key: by the key, by a sandbox's
 * token, which is derived from it, or by a file's signature, which is derived from that token.
 */
#pragma once

#include "serve/call.h"

char *cordon_guard_token(const char *key, const char *sandbox);

/* Whether the call rests on a signature, which does not say which sandbox it is for. */
gboolean cordon_guard_is_signed(const CordonCall *call);

/*
 * @sandboxes are the IDs that a signature may be for; @now is in seconds. Sets @sandbox for a call
 * that is inward, and to NULL for any other.
 */
gboolean cordon_guard_admit(const CordonCall *call, const char *key, const char *const *sandboxes,
                            gint64 now, char **sandbox, GError **error);
