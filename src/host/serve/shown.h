/* Sandboxes and snapshots as E2B's API describes them. @facts are as in sandbox.h. */
#pragma once

#include "base/json.h"

/* With the token that is derived from the server's @key, unless that is NULL. */
json_t *cordon_shown_sandbox(const char *id, const json_t *facts, const char *state,
                             const char *key);
json_t *cordon_shown_snapshot(const char *id, const json_t *facts);
