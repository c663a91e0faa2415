/*
 * Files of the guest's home folder, kept on the host between runs: a conversation, or a login.
 * A parcel is one file of a guest's records, which only cordon-intake writes or reads. It is never
 * unpacked into the host's file system.
 */
#pragma once

#include "client/session.h"

/*
 * Replaces the parcel at @path with the regular files that match @globs. If there are none it is
 * left alone, and the code is CORDON_ERROR_EMPTY. Files that match only after CORDON_PARCEL_EXTRA
 * do not count for that.
 */
gboolean cordon_parcel_save(const CordonSession *session, const char *const *globs, guint64 limit,
                            const char *path, GError **error);

/* Puts the files of the parcel at @path into the guest's home folder. */
gboolean cordon_parcel_restore(const CordonSession *session, const char *path, GError **error);
/* The same for one that is open, and at its start. Errors call it @name. */
gboolean cordon_parcel_send(const CordonSession *session, int parcel, const char *name,
                            GError **error);
