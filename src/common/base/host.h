/* Telling the hosts that share a home folder apart. Sockets, and perhaps locks, do not cross them.
 */
#pragma once

#include "base/json.h"

/* $CORDON_HOST, or else the system's name for this host; fit for a file's name. */
char *cordon_this_host_name(void);

/* Whether other hosts may be using @path, which need not exist yet. */
gboolean cordon_is_shared(const char *path);

/* Returns: what to store with a thing beneath @folder that belongs to this host. */
json_t *cordon_host_stamp(const char *folder);

/* Returns: (transfer none): the name of the host that made @stamp, or NULL for this one or none. */
const char *cordon_host_stamp_other(const json_t *stamp, const char *folder);
