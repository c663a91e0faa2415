/*
 * Files of the guest's home folder, kept on the host between runs: a conversation, or a login.
 * A parcel is one file of wire records and is never unpacked into the host's file system.
 */
#pragma once

#include "client/session.h"

/*
 * Replaces the parcel at @path with the regular files that match @globs. If there are none it is
 * left alone, and the code is CORDON_ERROR_EMPTY.
 */
gboolean cordon_parcel_save(const CordonSession *session, const char *const *globs, guint64 limit,
                            const char *path, GError **error);
gboolean cordon_parcel_restore(const CordonSession *session, const char *path, GError **error);

/* Returns: the parcel's files, of @limit bytes in all, as a table from path to GBytes. */
GHashTable *cordon_parcel_load(const char *path, guint64 limit, GError **error);

/* Returns: a stream that takes records for the guest's home folder, or -1. */
int cordon_home_open(const CordonSession *session, GError **error);
/* Ends those records and waits until they are written. */
gboolean cordon_home_finish(int stream, GError **error);
