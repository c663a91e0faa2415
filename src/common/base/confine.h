/* A process gives up, for good, everything but the descriptors it holds and the paths it names. */
#pragma once

#include "os/os.h"

#include <glib.h>

/*
 * Call before starting any thread. Afterwards a forbidden call fails with EPERM or EACCES: no new
 * socket, and no signal to another process. Paths that do not exist are skipped.
 *
 * With no paths, seccomp alone refuses every open(), so that works on any kernel. With paths it
 * needs Landlock or private_mounts, and fails without.
 */
gboolean cordon_confine(const CordonConfinement *confinement, GError **error);
