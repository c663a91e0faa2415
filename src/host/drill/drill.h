/* Replays harmless stand-ins for known incidents under several kinds of isolation. */
#pragma once

#include "base/json.h"
#include "drill/protections.h"

/*
 * Returns: { "incidents": [{ id, title, promise }], "levels": [{ id, title, shares_kernel, note,
 * results: { incident: "succeeded" | "stopped" | "not installed" | "does not apply" | "failed" }}],
 * "broken": [incident] }. @only is a list of level ids, or empty for all.
 */
json_t *cordon_drill_run(const char *const *only, CordonDrillOff off, GError **error);
