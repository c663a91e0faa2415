/* A process gives up, for good, everything but the descriptors it holds and the paths it names. */
#pragma once

#include "os/os.h"

#include <glib.h>

/*
 * Call before starting any thread. Afterwards a forbidden call fails with EPERM or EACCES: no new
 * socket, and no signal to another process. Paths that do not exist are skipped.
 *
 * With no paths, seccomp alone refuses every open(), so that works on any kernel. With paths it
 * needs Landlock or a mount namespace, and fails without.
 *
 * It then tries a read, a connection and a change of process group, and fails unless all are
 * refused. So a system that accepts the confinement and does not enforce it runs nothing.
 */
gboolean cordon_confine(const CordonConfinement *confinement, GError **error);

/* Identifies this process's root folder: the outer_root of one that it puts in a mount namespace.
 */
char *cordon_confine_root_id(void);

/* `cordon doctor` runs each confined program with this argument, to which it does only that. */
#define CORDON_CONFINE_CHECK "--check"

/* For main(). Returns: the exit status. */
static inline int cordon_confine_check(CordonConfineRole role)
{
    g_autoptr(GError) error = NULL;

    if (cordon_confine(&(CordonConfinement){ .role = role }, &error))
        return 0;
    g_printerr("%s\n", error->message);
    return 1;
}
