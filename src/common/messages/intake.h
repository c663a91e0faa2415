/*
 * What cordon and cordon-intake say to each other. A process does one job, and ends.
 *
 * Its standard input is one JSON object: "job", "arguments", and its rights: "read" (paths),
 * "write" (a folder), "git", "private_mounts". The job's own descriptors follow the line.
 *
 * On the line it may send any number of {"ask": NAME, ...}, each of which is answered, and last
 * either {"result": {...}} or {"error": TEXT, "code": N}.
 */
#pragma once

#include "base/json.h"

enum {
    CORDON_INTAKE_LINE_FD = 3,
    CORDON_INTAKE_FIRST_FD,
    CORDON_INTAKE_MAX_FDS = 8
};

/* Takes @result, unless there is a @failure. */
json_t *cordon_intake_outcome_new(json_t *result, const GError *failure);

/* Returns: the result in a last @message, or NULL with its error made safe to print. */
json_t *cordon_intake_outcome_read(const json_t *message, GError **error);

/* Reads the member @key, which must be an integer from 0 to @max. */
gboolean cordon_intake_number_read(const json_t *object, const char *key, guint64 max,
                                   guint64 *number, GError **error);

/* Fails for a message that no honest cordon-intake sends. */
gboolean cordon_intake_misbehaved(GError **error);
