/* A stored login, made fit for a guest that has a project. */
#pragma once

#include "intake/task.h"

/*
 * Writes the parcel @stored, which errors call @name, to @copy without its refresh tokens. Fills
 * @result and the file @prints as messages/streams.h says. The code is CORDON_ERROR_REFUSED for too
 * many tokens.
 */
gboolean cordon_login_strip(int stored, const char *name, int copy, int prints, json_t *result,
                            GError **error);

/* Descriptors: the stored parcel, the copy, the fingerprints. Argument: "name". */
gboolean cordon_task_login(CordonTask *task, GError **error);
