/* A process gives up, for good, everything but the descriptors it holds and the paths it names. */
#pragma once

#include <glib.h>

typedef enum {
    /* Memory, threads, clocks, and I/O on open descriptors, sendmsg() and recvmsg() included. */
    CORDON_CONFINE_WORKER,
    /* The same, plus making files, and running programs that stay in its process group. */
    CORDON_CONFINE_FILES,
    /* A worker, plus execve() and what QEMU needs to run a guest. */
    CORDON_CONFINE_VMM,
    /* A worker without sendmsg() and setsockopt(): it cannot hand cordon a descriptor, nor make one
     * linger when cordon closes it. */
    CORDON_CONFINE_PUMP,
} CordonConfineRole;

typedef struct {
    CordonConfineRole role;
    const char *const *read;    /* files or trees to read (and, unless a worker, to run); or NULL */
    const char *const *devices; /* device files to read, write and control; or NULL */
    const char *write;          /* a folder in which anything goes; or NULL */
    gboolean private_mounts;    /* a mount namespace already hides every other path */
} CordonConfinement;

/*
 * Call before starting any thread. Afterwards a forbidden call fails with EPERM or EACCES: no new
 * socket, and no signal to another process. Paths that do not exist are skipped.
 *
 * With no paths, seccomp alone refuses every open(), so that works on any kernel. With paths it
 * needs Landlock or private_mounts, and fails without.
 */
gboolean cordon_confine(const CordonConfinement *confinement, GError **error);

/* The kernel's Landlock ABI version; 0 when it has none. */
int cordon_confine_landlock_abi(void);
