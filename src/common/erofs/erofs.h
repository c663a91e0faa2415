/* Writes uncompressed EROFS, the format of every read-only disk a guest gets. */
#pragma once

#include <glib.h>
#include <sys/types.h>
#include <time.h>

#define CORDON_EROFS_BLOCK 4096
#define CORDON_EROFS_ATTRIBUTE_MAX 4096

typedef struct CordonErofs CordonErofs;

typedef struct {
    guint32 mode; /* with its S_IF* type */
    guint32 uid, gid;
    struct timespec mtime;
    dev_t device;
} CordonErofsStat;

/*
 * Paths are relative to the disk's root; empty and "." parts are skipped and ".." is refused.
 * Entries may come in any order. A new entry replaces the one at its path, except that a folder
 * added over a folder keeps what is in it. A parent that is missing, or is no folder, becomes a
 * folder of mode 0755 owned by root. Links are never followed.
 */

/* @fd is an empty file, and stays the caller's. It is written with write and pwrite. */
CordonErofs *cordon_erofs_new(int fd);
void cordon_erofs_free(CordonErofs *erofs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonErofs, cordon_erofs_free)

/*
 * Adds an entry of any type. A regular file or a symbolic link starts empty: its bytes (for a
 * link, the target) follow through cordon_erofs_write() and cordon_erofs_copy(). A character
 * device numbered 0 is an overlay whiteout.
 */
gboolean cordon_erofs_add(CordonErofs *erofs, const char *path, const CordonErofsStat *stat,
                          GError **error);

/* Append to the entry added last: from memory, or from @fd up to its end or @limit bytes. */
gboolean cordon_erofs_write(CordonErofs *erofs, const void *bytes, gsize size, GError **error);
gboolean cordon_erofs_copy(CordonErofs *erofs, int fd, guint64 limit, GError **error);

/* Where on the disk the next byte goes. The bytes of one entry are contiguous. */
guint64 cordon_erofs_tell(const CordonErofs *erofs);

/* Gives @target, which exists and is no folder, a second name. */
gboolean cordon_erofs_link(CordonErofs *erofs, const char *path, const char *target,
                           GError **error);

/*
 * Gives the entry at @path an extended attribute. Only user.*, ACLs and file capabilities are kept,
 * and of those what fits: CORDON_EROFS_ATTRIBUTE_MAX for an entry, and 64 MiB for a disk.
 */
void cordon_erofs_add_attribute(CordonErofs *erofs, const char *path, const char *name,
                                const void *value, gsize size);

/* Marks a folder as hiding the same folder of the overlay's lower layers. */
gboolean cordon_erofs_set_opaque(CordonErofs *erofs, const char *path, GError **error);

/* Drop an entry, or all that a folder holds. Bytes left without a name are wiped at the end. */
void cordon_erofs_remove(CordonErofs *erofs, const char *path);
void cordon_erofs_clear(CordonErofs *erofs, const char *path);

/* Returns: the mode of the entry at @path, or 0 if there is none. */
guint32 cordon_erofs_mode(CordonErofs *erofs, const char *path);

/* Writes folders, inodes and the superblock, and leaves the descriptor at the disk's end. */
gboolean cordon_erofs_finish(CordonErofs *erofs, GError **error);
