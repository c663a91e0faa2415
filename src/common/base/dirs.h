/* Where cordon keeps its files and finds its own parts. Callers free every result. */
#pragma once

#include <glib.h>

typedef enum {
    CORDON_DIR_CONFIG, /* the user's settings and profiles */
    CORDON_DIR_DATA,   /* images, layers, logins */
    CORDON_DIR_CACHE,  /* what can be made again: templates, packs */
    CORDON_DIR_STATE,  /* workspaces, change sets, records */
    CORDON_DIR_LOCAL,  /* that part of the state which only locks or sockets vouch for */
} CordonDir;

/*
 * A path in that XDG folder, or in $CORDON_HOME/{config,data,cache,state}. Creates nothing. Where
 * hosts share the folder, each has its own CACHE and LOCAL, beneath hosts/NAME.
 */
char *cordon_dir_path(CordonDir dir, ...) G_GNUC_NULL_TERMINATED;

/*
 * Keeps `cordon prune` from deleting caches and images while they are being put to use: LOCK_SH is
 * for their users, LOCK_EX for prune. Returns: the descriptor that holds the lock, or -1.
 */
int cordon_caches_lock(int operation, GError **error);

/* One of cordon's own programs or libraries: beside the executable, or in PREFIX/libexec/cordon. */
char *cordon_helper_path(const char *name);

/* A file of data/: in the build folder, or in PREFIX/share/cordon. */
char *cordon_data_path(const char *name);

/*
 * Looks in the absolute folders of $PATH, then in the sbin folders. Relative ones are skipped
 * because the current folder is the project. The error names the package to install.
 */
char *cordon_find_program(const char *name, const char *package, GError **error);
