/* Replays harmless stand-ins for known incidents under several kinds of isolation. */
#pragma once

#include "base/json.h"

/* Protections of cordon's that can be left out, to show that the drill notices. */
typedef enum {
    CORDON_DRILL_NO_HOLD = 1 << 0,     /* every file is applied */
    CORDON_DRILL_NO_NETWORK = 1 << 1,  /* every listener is granted */
    CORDON_DRILL_NO_SECRETS = 1 << 2,  /* the key itself goes in */
    CORDON_DRILL_NO_WITHHOLD = 1 << 3, /* .env goes in, and its history */
} CordonDrillOff;

/*
 * Returns: { "incidents": [{ id, title, promise }], "levels": [{ id, title, shares_kernel, note,
 * results: { incident: "succeeded" | "stopped" | "not installed" | "does not apply" | "failed" }}],
 * "broken": [incident] }. @only is a list of level ids, or empty for all.
 */
json_t *cordon_drill_run(const char *const *only, CordonDrillOff off, GError **error);
