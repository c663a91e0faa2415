/* Between the files that make layers. */
#pragma once

#include "client/layer.h"
#include "client/session.h"

/* Ends all processes in the guest and writes what was changed since boot to @fd, as EROFS. */
gboolean cordon_layer_receive(const CordonSession *session, int fd, GError **error);

/* Returns: a digest of all in @project that the result of `prepare:` is taken to depend on. */
char *cordon_prepare_digest(const CordonPolicy *policy, const char *project, GError **error);

/* If a dependency folder of @project stays out of the guest, prints the `prepare:` to add. */
void cordon_prepare_suggest(const CordonPolicy *policy, const char *project);
