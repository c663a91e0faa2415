/*
 * Starting a program in the jail. On Linux that is Landlock and seccomp, inside bubblewrap where
 * that works; on macOS, Seatbelt.
 */
#pragma once

#include <glib.h>

typedef struct {
    const char *const *argv; /* argv[0] is an absolute path */
    const char *const *read; /* files it may read, besides its own libraries and firmware */
    const char *write;       /* one file that it may also write, or NULL */
    gboolean preload;        /* it needs cordon-preload.so */
    gboolean kvm;
    guint64 max_memory, max_file; /* in bytes: all that it may map; the size of any one file */
    const int *fds;               /* as in CordonSpawn, laid out as messages/jail.h says */
    guint n_fds;
} CordonJail;

typedef struct {
    GPid child; /* bubblewrap, or the program itself */
    GPid pid;   /* the program */
    int pidfd;
} CordonPrisoner;

/*
 * Returns once the program has written to its monitor socket, whose other end is @monitor.
 * Nothing is read from it.
 */
gboolean cordon_jail_start(const CordonJail *jail, int monitor, CordonPrisoner *prisoner,
                           GError **error);

/* Kills the program and waits until it has gone. */
void cordon_jail_end(CordonPrisoner *prisoner);

#ifdef __linux__
/* Whether bubblewrap is installed and may make its namespaces. */
gboolean cordon_jail_probe_bubblewrap(GError **error);
#endif
