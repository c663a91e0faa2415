/*
 * A parcel: a header, then FILE records with their bytes. A guest chose all of it, so it is as
 * hostile when it is read back as when it came. @name is what errors call it.
 */
#pragma once

#include "intake/records.h"

/*
 * Writes those files of the answer to GET that match @globs, which may come to @limit bytes. The
 * code is CORDON_ERROR_EMPTY if there are none.
 */
gboolean cordon_parcel_pack(int stream, const char *const *globs, guint64 limit, int parcel,
                            GError **error);

gboolean cordon_parcel_write_header(int parcel);

/* Gives @func each FILE. Their paths are plain, and their sizes come to @limit at most. */
gboolean cordon_parcel_read(int parcel, const char *name, guint64 limit, CordonRecordFunc func,
                            gpointer data, GError **error);

/* Descriptors: a GET stream, the parcel. Arguments: "globs", "limit". */
gboolean cordon_task_parcel_save(CordonTask *task, GError **error);

/* Descriptors: a PUT stream, the parcel. Argument: "name". */
gboolean cordon_task_parcel_restore(CordonTask *task, GError **error);
