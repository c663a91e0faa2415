/* Descriptors and files. Functions without a GError report through errno. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* Closes *fd unless it is negative, and sets it to -1. Keeps errno. */
void cordon_close(int *fd);
#define cordon_autofd __attribute__((cleanup(cordon_close)))

gboolean cordon_write_all(int fd, const void *data, gsize size);

/* Returns: how much was read, less than size only at the end of input, or -1. */
gssize cordon_read_full(int fd, void *data, gsize size);

/* Reads to the end. Returns: bytes followed by an uncounted NUL; NULL with EFBIG past limit. */
GBytes *cordon_read_all(int fd, gsize limit);

/* Opens path under dir, following no link in any component. Adds O_CLOEXEC. */
int cordon_open_beneath(int dir, const char *path, int flags, mode_t mode);

/* Reads a regular file under dir in the same way; a FIFO or device gives EINVAL, not a hang. */
GBytes *cordon_read_beneath(int dir, const char *path, gsize limit);

/* Copies size bytes from offset in `from` to the position of `to`. ENODATA if `from` is short. */
gboolean cordon_copy_range(int from, off_t offset, guint64 size, int to);

/* Makes the empty file `to` a copy of `from`: a reflink where possible, else keeping holes. */
gboolean cordon_copy_sparse(int from, int to);

/* The same by name. `to` must not exist, and does not after a failure. */
gboolean cordon_copy_file(const char *from, const char *to, GError **error);

/* Removes a file or a folder with all in it, following no link. A missing one is no error. */
gboolean cordon_remove_tree(const char *path, GError **error);

/* Makes a folder and its parents, private to the user. */
gboolean cordon_make_dir(const char *path, GError **error);

/*
 * Replaces a private file in one step, so that a reader, a kill or a power cut finds the old or the
 * new.
 */
gboolean cordon_write_file(const char *path, const void *data, gsize size, GError **error);

/* The same without waiting for the disk, for what can be made again or is synced later. */
gboolean cordon_write_unsynced(const char *path, const void *data, gsize size, GError **error);

/* Renames, and waits until that would survive a power cut. Sync what is moved first. */
gboolean cordon_move(const char *from, const char *to, GError **error);

/* Puts the folder @draft at @path in the same way, and then deletes what was there. */
gboolean cordon_swap_in(const char *draft, const char *path, GError **error);

/* Waits until one file, or the names in one folder, would survive a power cut. */
gboolean cordon_sync_path(const char *path);

/* The same for a small tree of cordon's own, and for its name. A missing one is no error. */
gboolean cordon_sync_tree(const char *path, GError **error);

/* The same for all that was written to the file system of @folder: one call, for many files. */
gboolean cordon_sync_file_system(const char *folder, GError **error);

/* Copies a tree of cordon's own, by hard links if @share. A missing one is no error. */
gboolean cordon_copy_tree(const char *from, const char *to, gboolean share, GError **error);

/* Whether there is certainly nothing at @path. Ask this, and not the reverse, before deleting. */
gboolean cordon_is_missing(const char *path);

/* Returns: the sorted names in a folder, none if it is missing; NULL if it cannot be read. */
GStrv cordon_list_folder(const char *path, GError **error);

/*
 * Takes flock(operation) on path, creating the file. Returns: the descriptor that holds the lock,
 * or -1; with LOCK_NB, the code is CORDON_ERROR_BUSY when another process holds it.
 */
int cordon_lock(const char *path, int operation, GError **error);

/* Returns: a sealed, nameless file that holds data, positioned at its start, or -1. */
int cordon_memory_file(const void *data, gsize size);
